-- Changes to a stored queue. It follows queue.lua.
--
-- `at` is a turn's offset in the front, and nil in the overflow. The head is at 1.
-- luacheck: ignore 211, read globals FORMAT HEADER TURN TURN_SIZE decode now

-- How far the clock may step back, or a successor's be behind, without a number being repeated.
local SKEW_MILLIS = 10000
local FRONT_TURNS = 16
local DEADLINE_OFFSET = 24
local LOCKS = #KEYS / 3

local function deadline_at(lock, at)
  return (struct.unpack('<d', lock.front, at + DEADLINE_OFFSET))
end

local function encode(turn)
  return struct.pack(TURN, turn.id, turn.number, turn.deadline, turn.lease, turn.state,
    turn.attempt, turn.rival, turn.owner)
end

local function find(lock, id)
  local at = lock.front:find(id, 1, true)
  if at then
    return decode(lock.front, at), at
  end
  local bytes = lock.overflow > 0 and redis.call('HGET', KEYS[2 * LOCKS + lock.index], id)
  return bytes and decode(bytes, 1)
end

local function update(lock, turn, at)
  if at then
    lock.front = lock.front:sub(1, at - 1) .. encode(turn) .. lock.front:sub(at + TURN_SIZE)
    lock.changed = true
  else
    redis.call('HSET', KEYS[2 * LOCKS + lock.index], turn.id, encode(turn))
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
  redis.call('ZADD', KEYS[LOCKS + lock.index], number, id)
  redis.call('HSET', KEYS[2 * LOCKS + lock.index], id, bytes)
  lock.overflow = lock.overflow + 1
end

local function refill(lock)
  local order, turns = KEYS[LOCKS + lock.index], KEYS[2 * LOCKS + lock.index]
  local ids = redis.call('ZRANGE', order, 0, FRONT_TURNS - 1)
  lock.front = table.concat(redis.call('HMGET', turns, unpack(ids)))
  lock.overflow = lock.overflow - #ids
  redis.call('ZREM', order, unpack(ids))
  redis.call('HDEL', turns, unpack(ids))
end

local function remove(lock, id, at)
  if at == 1 then
    lock.front = lock.front:sub(TURN_SIZE + 1)
    if lock.front == '' and lock.overflow > 0 then
      refill(lock)
    end
    lock.must_push = lock.front ~= '' or nil
  elseif at then
    lock.front = lock.front:sub(1, at - 1) .. lock.front:sub(at + TURN_SIZE)
  else
    redis.call('ZREM', KEYS[LOCKS + lock.index], id)
    redis.call('HDEL', KEYS[2 * LOCKS + lock.index], id)
    lock.overflow = lock.overflow - 1
  end
  lock.changed = true
end

-- A live queue has no TTL, so that it is never evicted. An empty one keeps its last number until
-- the clock is safely past it.
local function save(lock)
  local stored = struct.pack(HEADER, FORMAT, lock.last, lock.stamp, lock.overflow) .. lock.front
  if lock.front ~= '' then
    redis.call('SET', KEYS[lock.index], stored)
  else
    local ahead = lock.last > now and math.ceil((lock.last - now) / 1000) or 0
    redis.call('SET', KEYS[lock.index], stored, 'PX', ahead + SKEW_MILLIS)
  end
end
