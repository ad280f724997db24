// Where each fuzz target starts. An input that once broke a target belongs here too.
import { wholeStream } from "../support/provider.js";

const streams = [
  wholeStream("a b"),
  ': hi\r\n\r\nevent: content_block_delta\r\ndata: {"type":"content_block_delta",\r\ndata: "delta":{"text":"a"}}\r\n\r\n',
  'data: {"type":"response.completed","response":{"status":"failed","usage":{}}}\n\nerror: {"code":500}\n\n',
];

export default {
  json: [
    '{"b":0, "model":"x\\ud83d\\ude00é語", "a":[1.5e-3,true,null,{"c":"\\n\\\\"}], "stream":false}',
    `"${"abc\\n".repeat(40)}"`,
  ],
  sse: streams,
  wait: [
    "1m20.5s",
    "try again in about 1 hour and 5 minutes",
    "30 秒后",
    "1767225630",
    "2026-01-01T01:00:40.5+01:00",
    "Thu, 01 Jan 2026 00:01:30 GMT",
    "Thu Jan  1 00:01:30 2026",
  ],
  classify: [
    '429|x-ratelimit-remaining-tokens:0|x-ratelimit-reset-tokens:4s\n{"error":{"message":"rate limit https://a/b#c","code":429}}',
    '400|date:Thu, 01 Jan 2026 00:01:30 GMT\n[{"error":{"metadata":{"raw":"x {\\"msg\\":\\"余额不足\\"}","headers":{"retry-after":3}}}}]',
    "403\n<html><title>Wait</title><script>a</script>",
    '200\n{"choices":[{"message":{"content":"a"},"error":{}}],"base_resp":{"status_code":0}}',
    ...streams.map((stream) => `200\n${stream}`),
  ],
  config: [
    `listen: "[::1]:1"
x-a: &a {base_url: "http://h/v1/messages?key=1", dialect: [chat], headers: {x-key: "\${N:-v}"}}
providers: {w: {<<: *a, api_key: [k, l], auth: bearer, api_version: 1, timeouts: {idle: 1m}}}
routes:
  m: [ollama/m, {provider: w, model: m, context_window: 1k, set: {a: [.5, ~, {b: true}]}, drop: [c]}]
  "*": {commit: end, mix_embeddings: yes, targets: w/m}
guard: {throttle: 2 s, window: 60, limit: 5, max_wait: 1h}
bench: {auth: {first: 1s, max: 2s, after: 2}}
limits: {body: 1mb, memory: 64MiB, connections: 9}
clients: {a: k1, b: {key: k2, admin: true}}`,
  ],
};
