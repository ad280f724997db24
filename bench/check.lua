-- For wrk: posts the file in BODY, checks every reply, and prints the totals as JSON.
wrk.method = "POST"
wrk.body = io.open(os.getenv("BODY"), "rb"):read("*a")
wrk.headers["content-type"] = "application/json"

local threads = {}
wrong = 0

function setup(thread)
  table.insert(threads, thread)
end

function response(status, headers, body)
  if status ~= 200 or not body:find('DONE"', 1, true) then wrong = wrong + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"count": %d, "wrong": %d, "median": %d, "p99": %d}', summary.requests,
    threads[1]:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout,
    latency:percentile(50), latency:percentile(99)))
end
