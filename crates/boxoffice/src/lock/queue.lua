-- How a lock's queue of turns is stored. Every lock script starts with this file.
--
-- A lock has three keys. `queue` is a string: a header, then the first turns, so that a short queue
-- costs one read and one write. Later turns overflow into `order` (a sorted set of ids by number)
-- and `turns` (a hash of them by id).
--
-- With n locks in a call, KEYS has the n queues, then the n orders, then the n turns.
-- luacheck: ignore 211

local FORMAT = 1
local HEADER, HEADER_SIZE = '<BddI4', 21 -- format, last number, stamp, turns in the overflow
local TURN, TURN_SIZE = '<c16ddI4Bc16c16c40', 109 -- the fields of `decode`, in order

local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2] -- microseconds, like every time here

-- Returns nil for a format that this version does not know.
local function open(index, stored)
  local lock = { index = index, last = 0, stamp = 0, overflow = 0, front = '', changed = false }
  if stored then
    if stored:byte() ~= FORMAT then
      return nil
    end
    local _
    _, lock.last, lock.stamp, lock.overflow = struct.unpack(HEADER, stored)
    lock.front = stored:sub(HEADER_SIZE + 1)
  end
  return lock
end

local function decode(bytes, at)
  local id, number, deadline, lease, state, attempt, rival, owner = struct.unpack(TURN, bytes, at)
  return {
    id = id,
    number = number,
    deadline = deadline,
    lease = lease, -- milliseconds
    state = state,
    attempt = attempt, -- who gets the push: 8 bytes of inbox, then a serial number
    rival = rival, -- a second request that waits for the same remote turn
    owner = owner, -- host and process, for people
  }
end
