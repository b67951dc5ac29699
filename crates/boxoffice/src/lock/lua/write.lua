-- Writes a batch's queues and notes back, and only then tells anyone.
-- luacheck: read globals FLOOR TURNS now answers floor messages notes queues

-- How far the clock may step back, or a successor's be behind, without a number being repeated.
local SKEW_MILLIS = 10000

local kept, kept_size, emptied, emptied_size = {}, 0, {}, 0
for index = 2, #queues do
  local key, queue = KEYS[FLOOR - 1 + index], queues[index]
  if queue then
    kept[kept_size + 1], kept[kept_size + 2], kept_size = key, queue, kept_size + 2
  else
    emptied[emptied_size + 1], emptied_size = key, emptied_size + 1
  end
end
-- What takes memory goes first, so that a full Redis refuses the call whole. A queue has no TTL, so
-- that it is never evicted.
if kept_size > 0 then
  redis.call('MSET', unpack(kept))
end

if notes then
  local written, deleted = {}, {}
  for field, note in pairs(notes) do
    if note then
      written[#written + 1] = field
      written[#written + 1] = note
    else
      deleted[#deleted + 1] = field
    end
  end
  if #written > 0 then
    redis.call('HSET', KEYS[TURNS], unpack(written))
  end
  if #deleted > 0 then
    redis.call('HDEL', KEYS[TURNS], unpack(deleted))
  end
end

if emptied_size > 0 then
  redis.call('DEL', unpack(emptied))
  local life = SKEW_MILLIS + (floor > now and math.ceil((floor - now) / 1000) or 0)
  -- Redis is slow to format a number itself.
  redis.call('SET', KEYS[FLOOR], string.format('%d', floor), 'PX', string.format('%d', life))
end

for index = 1, messages and #messages or 0 do
  -- The steps have been taken, whether or not this user may publish.
  redis.pcall('PUBLISH', ARGV[3] .. messages[index][1], messages[index][2])
end
return #answers == 1 and answers[1] or table.concat(answers)
