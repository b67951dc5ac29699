-- Shows one lock's live turns, in order. It follows format.lua, read.lua and decode.lua.
--
-- ARGV: how many holders to list, and as many waiters.
-- Returns nil for an unknown format. Otherwise {holders, waiters}, each as {count, list}, and each
-- turn as {number, age, time left, whether it is broken, whether it is remote, profile, note}.
-- luacheck: read globals FLOOR TURNS TURN_SIZE BROKEN now
-- luacheck: read globals decode first_in_overflow open read_profile

local MAX_EXAMINED = 1000

local function describe(lock, turn, has_note)
  return {
    turn.number,
    math.max(now - turn.number, 0),
    math.min(turn.deadline - now, turn.lease * 1000),
    turn.state == BROKEN and 1 or 0,
    turn.id ~= turn.recipient and 1 or 0,
    turn.profile,
    has_note and redis.call('HGET', KEYS[TURNS], lock.key .. turn.id .. 'note') or '',
  }
end

local key = KEYS[FLOOR + 1]
local lock = open(key, redis.call('GET', key), 0)
if not lock then
  return nil
end

local overflow = first_in_overflow(lock, MAX_EXAMINED)
local turns = lock.front .. overflow
local holders, waiters = { count = 0, listed = {} }, { count = 0, listed = {} }
for at = 1, #turns, TURN_SIZE do
  local turn = decode(turns, at)
  local weight, capacity, has_note = read_profile(turn.profile)
  if turn.deadline > now then
    local group = waiters.count == 0 and lock.used + weight <= capacity and holders or waiters
    group.count, lock.used = group.count + 1, lock.used + weight
    if group.count <= tonumber(ARGV[1]) then
      group.listed[group.count] = describe(lock, turn, has_note)
    end
  end
end
local unexamined = math.max(lock.overflow - #overflow / TURN_SIZE, 0)
return { { holders.count, holders.listed }, { waiters.count + unexamined, waiters.listed } }
