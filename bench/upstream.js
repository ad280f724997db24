// Starts the mock provider, and says how to reach it.
import { send } from "../tests/support/client.js";
import { until } from "../tests/support/gateway.js";
import { inRepo } from "../tests/support/paths.js";
import { certificate } from "../tests/support/provider.js";
import { launch } from "./processes.js";

const { file: caFile, keyFile } = certificate();
export const provider = launch([process.execPath, inRepo("bench/provider.js"), caFile, keyFile]);
const [plainPort, tlsPort] = JSON.parse(await until(() => provider.stdout));

export const ORIGINS = { plain: `http://127.0.0.1:${plainPort}`, TLS: `https://127.0.0.1:${tlsPort}` };
export const upstream = (transport, ...paths) => ({ urls: paths.map((path) => ORIGINS[transport] + path), caFile });
export const attempts = async () => (await send(`${ORIGINS.plain}/count`)).json;
