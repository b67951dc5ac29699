-- Releases a SETNX lock. KEYS: the lock. ARGV: its owner. Returns 1 if it was still the owner's.
if redis.call("GET", KEYS[1]) == ARGV[1] then
  return redis.call("DEL", KEYS[1])
end
return 0
