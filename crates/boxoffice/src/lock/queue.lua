-- Reads a stored queue.
-- luacheck: ignore 211, read globals FORMAT HEADER HEADER_SIZE ORDER TURN

-- Returns nil for a format that this version does not know.
local function open(key, stored, floor)
  local lock = { key = key, last = floor, stamp = 0, overflow = 0, front = '', changed = false }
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

-- The first turns of the overflow: their members in `order`, and their fields in `turns`.
local function first_in_overflow(lock, count)
  local from, to = '[' .. lock.key, '(' .. lock.key .. '\255'
  local members = redis.call('ZRANGE', KEYS[ORDER], from, to, 'BYLEX', 'LIMIT', 0, count)
  local fields = {}
  for index, member in ipairs(members) do
    fields[index] = lock.key .. member:sub(-16)
  end
  return members, fields
end
