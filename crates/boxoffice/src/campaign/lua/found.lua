-- Lays out an empty campaign if there is none. Runs before book.lua, in the script that creates.
--
-- ARGV[5]  as in admin.lua: the definition, from its ninth byte on
-- Result   { 'orphan' } if a journal has outlived its book; otherwise the script goes on

if redis.call('HEXISTS', KEYS[1], 'format') == 0 then
  if redis.call('EXISTS', KEYS[2]) == 1 then
    return { 'orphan' }
  end
  local blank_head = string.rep('\0', 16 * 8 + 96)
  redis.call('HSET', KEYS[1], 'format', '1', 'head', blank_head, 'rules', ARGV[5]:sub(9))
  -- A member that never expires keeps the key in being: while a Cluster moves a slot, it turns
  -- away calls that name an absent key.
  redis.call('ZADD', KEYS[3], '281474976710655', '')
end

