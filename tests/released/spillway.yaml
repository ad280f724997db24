# Config format 1, with every key that 0.1.0 reads. This file never changes.
x-patient: &patient {connect: 5s, first_token: 1m, idle: 1m, total: 10m}
listen: 127.0.0.1:0
providers:
  broke:
    base_url: ${BROKE_URL}
    api_key: ["${KEY:-first-key}", second-key]
    auth: x-api-key
    dialect: [chat, messages, responses]
  office:
    base_url: ${OFFICE_URL}
    api_key: office-key
    auth: api-key
    api_version: 2024-10-21
    headers: {x-team: research}
    ca_file: ${CA_FILE}
    timeouts: {<<: *patient}
    quirks: [max_completion_tokens, no_developer_role, no_store, no_sampling, short_call_ids]
  second: {preset: groq, api_key: groq-key, auth: bearer}
routes:
  main:
    commit: end
    mix_embeddings: true
    targets:
      - broke/small
      - {provider: office, model: large, context_window: 128k, set: {seed: 7}, drop: [user]}
  "*":
    - provider: second
      model: any
      quirks: [max_tokens, nine_char_call_ids, thought_signatures, reasoning_content, plain_messages, adaptive_thinking]
guard: {throttle: 10ms, window: 1m, limit: 1, max_wait: 1s}
bench:
  auth: {first: 1m, max: 1h, after: 1}
  billing: {first: 7m, max: 1h, after: 1}
  rate_limit: {first: 10s}
  model_not_found: {max: 2h}
  overloaded: {after: 5}
  server_error: {after: 5}
  timeout: {after: 5}
  network: {after: 5}
  bad_response: {first: 0}
timeouts: {<<: *patient, keep_alive: 30s, client: 20s, shutdown: 5s}
limits: {body: 1MiB, memory: 8MiB, connections: 100}
clients:
  laptop: laptop-key
  owner: {key: owner-key, admin: true}
