-- Gives back what a spent order took.
-- KEYS: orders, journal, balance, subjects. ARGV: order.
-- Returns 1 if the order is cancelled, now or before, and 0 if it is unknown.
local order = ARGV[1]

local record = redis.call("HGET", KEYS[1], order)
if not record then
  return 0
end
local amount, subject = record:match("^S(%d+):(.*)$")
if amount then
  redis.call("INCRBY", KEYS[3], amount)
  redis.call("HINCRBY", KEYS[4], subject, "-1")
  redis.call("HSET", KEYS[1], order, "C")
  redis.call("XADD", KEYS[2], "*", "order", order, "record", "C")
end
return 1
