-- Lays out an empty campaign if there is none. Comes before book.lua in the script that creates.
--
-- ARGV[2]  the definition
-- Result   '!' if a journal has outlived its book; otherwise the script goes on

if redis.call('HEXISTS', KEYS[1], 'head') == 0 then
  if redis.call('EXISTS', KEYS[2]) == 1 then
    return '!'
  end
  local blank_head = '\1' .. string.rep('\0', 17 * 8 + 48)
  redis.call('HSET', KEYS[1], 'head', blank_head, 'rules', ARGV[2])
  -- A member that never expires keeps the key in being: while a Cluster moves a slot, it turns
  -- away calls that name an absent key.
  redis.call('ZADD', KEYS[3], '281474976710655', '')
end

