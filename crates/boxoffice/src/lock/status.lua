-- Shows one lock's live turns, in order. It follows format.lua and queue.lua, and changes nothing.
--
-- ARGV: how many turns to list.
-- Returns nil for an unknown format. Otherwise: how many turns are behind those listed, and for
-- each {number, age, time left, whether it is broken, whether it is a remote caller's, owner}.
-- luacheck: read globals FLOOR TURNS TURN_SIZE BROKEN decode first_in_overflow now open

local MAX_EXAMINED = 1000

local key = KEYS[FLOOR + 1]
local lock = open(key, redis.call('GET', key), 0)
if not lock then
  return nil
end

local stored = lock.front
local _, fields = first_in_overflow(lock, MAX_EXAMINED)
if #fields > 0 then
  stored = stored .. table.concat(redis.call('HMGET', KEYS[TURNS], unpack(fields)))
end

local listed, unlisted = {}, math.max(lock.overflow - #fields, 0)
for at = 1, #stored, TURN_SIZE do
  local turn = decode(stored, at)
  if turn.deadline > now and #listed == tonumber(ARGV[1]) then
    unlisted = unlisted + 1
  elseif turn.deadline > now then
    local age, left = math.max(now - turn.number, 0), turn.deadline - now
    local is_broken = turn.state == BROKEN and 1 or 0
    local is_remote = turn.id ~= turn.attempt and 1 or 0
    listed[#listed + 1] = { turn.number, age, left, is_broken, is_remote, turn.owner }
  end
end
return { unlisted, listed }
