-- Changes to a queue that queue.lua has opened.
--
-- `at` is a turn's offset in the front, and nil in the overflow. The head is at 1.
-- luacheck: ignore 211, read globals ORDER TURNS TURN TURN_SIZE decode first_in_overflow

local FRONT_TURNS = 16
local DEADLINE_OFFSET = 24

local function deadline_at(lock, at)
  return (struct.unpack('<d', lock.front, at + DEADLINE_OFFSET))
end

local function encode(turn)
  return struct.pack(TURN, turn.id, turn.number, turn.deadline, turn.lease, turn.state,
    turn.attempt, turn.rival, turn.owner)
end

-- Big-endian, so that the bytes sort as the numbers do.
local function member(lock, id, number)
  return lock.key .. struct.pack('>d', number) .. id
end

local function find(lock, id)
  local at = lock.front:find(id, 1, true)
  if at then
    return decode(lock.front, at), at
  end
  local bytes = lock.overflow > 0 and redis.call('HGET', KEYS[TURNS], lock.key .. id)
  return bytes and decode(bytes, 1)
end

local function update(lock, turn, at)
  if at then
    lock.front = lock.front:sub(1, at - 1) .. encode(turn) .. lock.front:sub(at + TURN_SIZE)
    lock.changed = true
  else
    redis.call('HSET', KEYS[TURNS], lock.key .. turn.id, encode(turn))
  end
end

-- Returns the turn's `at`.
local function append(lock, id, number, bytes)
  lock.last, lock.changed = number, true
  local size = #lock.front
  if lock.overflow == 0 and size < FRONT_TURNS * TURN_SIZE then
    lock.front = lock.front .. bytes
    return size + 1
  end
  redis.call('ZADD', KEYS[ORDER], 0, member(lock, id, number))
  redis.call('HSET', KEYS[TURNS], lock.key .. id, bytes)
  lock.overflow = lock.overflow + 1
end

local function refill(lock)
  local members, fields = first_in_overflow(lock, FRONT_TURNS)
  -- The count is wrong only if someone has deleted a key by hand.
  lock.overflow = #members < FRONT_TURNS and 0 or math.max(lock.overflow - FRONT_TURNS, 0)
  if #members > 0 then
    lock.front = table.concat(redis.call('HMGET', KEYS[TURNS], unpack(fields)))
    redis.call('ZREM', KEYS[ORDER], unpack(members))
    redis.call('HDEL', KEYS[TURNS], unpack(fields))
  end
end

-- `turn` is needed only in the overflow.
local function remove(lock, turn, at)
  if at == 1 then
    lock.front = lock.front:sub(TURN_SIZE + 1)
    if lock.front == '' and lock.overflow > 0 then
      refill(lock)
    end
    lock.must_push = lock.front ~= ''
  elseif at then
    lock.front = lock.front:sub(1, at - 1) .. lock.front:sub(at + TURN_SIZE)
  else
    redis.call('ZREM', KEYS[ORDER], member(lock, turn.id, turn.number))
    redis.call('HDEL', KEYS[TURNS], lock.key .. turn.id)
    lock.overflow = lock.overflow - 1
  end
  lock.changed = true
end
