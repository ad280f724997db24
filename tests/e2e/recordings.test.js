// Healthy replies of real providers, replayed to the three SDKs. They are other people's text, so they live beside the
// project. answers.test.js has a case of our own for each oddity in them.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { gunzipSync } from "node:zlib";
import { asking, dialects, NAMES, sdks } from "../support/dialects/index.js";
import { chain, serve } from "../support/gateway.js";
import { inRepo } from "../support/paths.js";
import { provider, replies } from "../support/provider.js";
import { isStream, meaningOf } from "../support/recorded.js";

const file = inRepo("../shared/recordings.jsonl.gz");
const skip = !existsSync(file) && "recordings.jsonl.gz is absent";
const NEVER_BENCHED = Object.fromEntries(["bad_response", "server_error"].map((reason) => [reason, { first: 0 }]));
const requestOf = (client) => ({ model: "main", ...dialects[client].write(asking()) });

// What we add to a stream that lacks its end: Chat's finish, before [DONE], or the closing event of Messages.
const withoutOurEnd = (text, body) =>
  text.replace(/data: [^\n]*"finish_reason":"\w+"}\]}\n\n(?=data: ?\[DONE\])|event: message_stop\n.*\n\n$/, (added) =>
    body.includes(added) ? added : "",
  );

for (const dialect of ["chat", "messages", "responses"])
  test(
    `every recorded ${dialect} reply passes unchanged, and means the same in the other dialects`,
    { skip },
    async (t) => {
      const rows = gunzipSync(readFileSync(file)).toString().trim().split("\n").map(JSON.parse);
      const mock = await provider(t, undefined, { dialect });
      const gateway = await serve(t, chain([mock], { bench: NEVER_BENCHED, guard: { throttle: 0, window: "1ms" } }));
      const sdk = sdks(gateway);
      const misses = [];
      for (const { path, n, type, body } of rows.filter((row) => row.dialect === dialect)) {
        const stream = isStream(body);
        mock.handler = replies(200, body, { "content-type": type });
        const { trail, text } = await gateway.post(dialects[dialect].path, { ...requestOf(dialect), stream });
        if (trail !== "a/m=ok" || withoutOurEnd(text, body).trimEnd() !== body.trimEnd())
          misses.push(`${path} ${n}, as it is: ${trail} ${text.slice(-200)}`);
        const wanted = meaningOf(dialect, body);
        for (const client of NAMES.filter((name) => name !== dialect)) {
          const { answer, message } = await dialects[client]
            .ask(sdk, requestOf(client), stream)
            .catch((error) => error);
          const got = { ...answer, calls: answer?.calls.map(({ name, args }) => ({ name, args })) };
          for (const key of Object.keys(wanted).filter((key) => !isDeepStrictEqual(got[key], wanted[key])))
            misses.push(
              `${path} ${n}, to ${client}: ${message ?? `${key} ${JSON.stringify([got[key], wanted[key]])}`}`,
            );
        }
      }
      assert.ok(mock.count > 100);
      assert.equal(misses.join("\n"), "");
    },
  );
