-- Turns a held order into a spent one.
-- KEYS: orders, journal, holds. ARGV: order.
-- Returns 1 if the order is spent, now or before, and 0 if it is unknown or cancelled.
local order = ARGV[1]

local record = redis.call("HGET", KEYS[1], order)
local state = record and record:sub(1, 1)
if state ~= "H" then
  return state == "S" and 1 or 0
end

record = "S" .. record:sub(2)
redis.call("ZREM", KEYS[3], order)
redis.call("HSET", KEYS[1], order, record)
redis.call("XADD", KEYS[2], "*", "order", order, "record", record)
return 1
