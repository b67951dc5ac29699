-- Reads whole turns.
-- luacheck: ignore 211, read globals ORDER TURNS TURN

local function decode(bytes, at)
  local id, number, deadline, lease, state, recipient, second, profile =
    struct.unpack(TURN, bytes, at)
  return {
    id = id,
    number = number,
    deadline = deadline,
    lease = lease, -- milliseconds
    state = state,
    recipient = recipient, -- who gets the push: 8 bytes of inbox, then a serial number
    second = second, -- the recipient of another request that waits for the same remote turn
    profile = profile,
  }
end

-- The first turns of the overflow: their bytes, their members in `order` and fields in `turns`.
local function first_in_overflow(lock, count)
  local from, to = '[' .. lock.key, '(' .. lock.key .. '\255'
  local members = redis.call('ZRANGE', KEYS[ORDER], from, to, 'BYLEX', 'LIMIT', '0', count)
  local fields = {}
  for index, member in ipairs(members) do
    fields[index] = lock.key .. member:sub(-16)
  end
  local turns = #fields > 0 and redis.call('HMGET', KEYS[TURNS], unpack(fields)) or {}
  return table.concat(turns), members, fields
end
