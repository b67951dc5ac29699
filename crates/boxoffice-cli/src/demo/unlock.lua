-- Releases the demo's spin lock, if the caller still has it.
--
-- KEYS    the lock
-- ARGV    the caller's token
-- Result  none

if redis.call('GET', KEYS[1]) == ARGV[1] then
  redis.call('DEL', KEYS[1])
end
