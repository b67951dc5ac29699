-- What a queue needs only if it is long, has dead turns, or has seen the clock go back.
-- luacheck: ignore 211 241, read globals ORDER TURNS TURN TURN_SIZE QUEUE_FULL NO_MEMORY now
-- luacheck: read globals is_full decode first_in_overflow remove, globals expiries_left

local MAX_OVERFLOW = 250000
local SHORTENED_AT_ONCE = 1000

local Rare = {}

-- A stamp marks each removal that the turn's owner did not ask for. It differs from any that
-- another primary could write, which a counter would not.
function Rare.restamp(lock)
  lock.stamp = ARGV[4] + now
end

-- Why the queue takes no new turn, if it does not.
function Rare.refusal(lock)
  return is_full and NO_MEMORY or lock.overflow >= MAX_OVERFLOW and QUEUE_FULL
end

local function encode(turn)
  return struct.pack(TURN, turn.id, turn.number, turn.deadline, turn.lease, turn.state,
    turn.recipient, turn.second, turn.profile)
end

-- Lets `change` alter each turn in this many bytes of the front.
local function change_turns(lock, size, change)
  local turns = {}
  for at = 1, size, TURN_SIZE do
    local turn = decode(lock.front, at)
    change(turn, at)
    turns[#turns + 1] = encode(turn)
  end
  lock.front = table.concat(turns) .. lock.front:sub(size + 1)
end

-- A turn's member in `order`, big-endian so that it sorts by number, and its field in `turns`.
local function names_in_overflow(lock, bytes)
  local id, number = struct.unpack('<c16d', bytes)
  return lock.key .. struct.pack('>d', number) .. id, lock.key .. id
end

function Rare.add_to_overflow(lock, bytes)
  local member, field = names_in_overflow(lock, bytes)
  redis.call('ZADD', KEYS[ORDER], '0', member)
  redis.call('HSET', KEYS[TURNS], field, bytes)
  lock.overflow = lock.overflow + 1
end

function Rare.remove_from_overflow(lock, bytes)
  local member, field = names_in_overflow(lock, bytes)
  redis.call('ZREM', KEYS[ORDER], member)
  redis.call('HDEL', KEYS[TURNS], field)
  lock.overflow = lock.overflow - 1
end

-- Moves turns from the overflow to the front.
function Rare.refill(lock, count)
  local bytes, members, fields = first_in_overflow(lock, count)
  -- The count is wrong only if someone has deleted a key by hand.
  lock.overflow = #members < count and 0 or math.max(lock.overflow - count, 0)
  if #members > 0 then
    lock.front = lock.front .. bytes
    redis.call('ZREM', KEYS[ORDER], unpack(members))
    redis.call('HDEL', KEYS[TURNS], unpack(fields))
  end
end

function Rare.expire(lock, at)
  expiries_left, lock.expired = expiries_left - 1, (lock.expired or 0) + 1
  lock.told = math.min(lock.told, lock.held)
  Rare.restamp(lock)
  remove(lock, lock.front:sub(at, at + 15), lock.front, at)
end

-- Redis's clock has been set back. No owner counts on more than one lease from now.
function Rare.shorten_deadlines(lock)
  Rare.refill(lock, SHORTENED_AT_ONCE)
  change_turns(lock, #lock.front, function(turn)
    turn.deadline = math.min(turn.deadline, now + turn.lease * 1000)
  end)
end
