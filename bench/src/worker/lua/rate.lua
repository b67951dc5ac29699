-- Takes one from a GCRA rate.
-- KEYS: the time at which the rate is idle again. ARGV: microseconds for each request, burst.
-- Returns 1 if the request is admitted, and 0 if not.
local gap, burst = tonumber(ARGV[1]), tonumber(ARGV[2])

local time = redis.call("TIME")
local now = time[1] * 1000000 + time[2]
local idle_at = math.max(tonumber(redis.call("GET", KEYS[1]) or 0), now) + gap
if idle_at - now > gap * burst then
  return 0
end
redis.call("SET", KEYS[1], idle_at, "PX", math.ceil((idle_at - now) / 1000))
return 1
