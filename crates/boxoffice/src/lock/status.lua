-- Shows one lock's live turns, in order. It follows queue.lua, and changes nothing.
--
-- ARGV: how many turns to list.
-- Returns nil for an unknown format. Otherwise: how many turns are behind those listed, and for
-- each {number, age, time left, state, whether it is a remote caller's, owner}.
-- luacheck: read globals TURN_SIZE decode now open

local MAX_EXAMINED = 1000

local lock = open(1, redis.call('GET', KEYS[1]))
if not lock then
  return nil
end

local stored = lock.front
local ids = redis.call('ZRANGE', KEYS[2], 0, MAX_EXAMINED - 1)
if #ids > 0 then
  stored = stored .. table.concat(redis.call('HMGET', KEYS[3], unpack(ids)))
end

local listed, unlisted = {}, lock.overflow - #ids
for at = 1, #stored, TURN_SIZE do
  local turn = decode(stored, at)
  if turn.deadline > now and #listed == tonumber(ARGV[1]) then
    unlisted = unlisted + 1
  elseif turn.deadline > now then
    local age, left = math.max(now - turn.number, 0), turn.deadline - now
    local is_remote = turn.id ~= turn.attempt and 1 or 0
    listed[#listed + 1] = { turn.number, age, left, turn.state, is_remote, turn.owner }
  end
end
return { unlisted, listed }
