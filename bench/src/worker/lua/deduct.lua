-- Charges one order.
-- KEYS: orders, journal, balance, subjects, and for a hold the holds.
-- ARGV: order, subject, amount, the most orders for a subject, and for a hold its expiry.
-- Returns 1 if the order is charged, now or before, and 0 if it is refused.
local order, subject, amount, expiry = ARGV[1], ARGV[2], ARGV[3], ARGV[5]

if redis.call("HEXISTS", KEYS[1], order) == 1 then
  return 1
end
if tonumber(redis.call("GET", KEYS[3])) < tonumber(amount) then
  return 0
end
if tonumber(redis.call("HGET", KEYS[4], subject) or 0) >= tonumber(ARGV[4]) then
  return 0
end

redis.call("DECRBY", KEYS[3], amount)
redis.call("HINCRBY", KEYS[4], subject, "1")
local record = (expiry and "H" or "S") .. amount .. ":" .. subject
redis.call("HSET", KEYS[1], order, record)
redis.call("XADD", KEYS[2], "*", "order", order, "record", record)
if expiry then
  redis.call("ZADD", KEYS[5], expiry, order)
end
return 1
