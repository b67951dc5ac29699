-- Changes to an open queue. `at` is a turn's offset in the front, and nil in the overflow.
-- luacheck: ignore 211 221, read globals TURNS TURN_SIZE EVERYTHING WITH_VALUE now read_profile
-- luacheck: globals notes

local WAITERS_IN_FRONT = 16
local expiries_left = 1000 -- a long dead queue is cleared by several calls

-- Gives the functions of upkeep.lua and rare_steps.lua. Redis builds a script's functions anew on
-- each call, so those are built only for a call that needs them.
local rare

local function set_note(lock, id, note)
  notes = notes or {}
  notes[lock.key .. id .. 'note'] = note
end

-- Returns bytes that have the turn at `at`, or else at their start, and `at`. Or nothing.
local function find(lock, id)
  local front = lock.front
  local at = front:find(id, 1, true)
  while at and at % TURN_SIZE ~= 1 do
    at = front:find(id, at + 1, true)
  end
  if at then
    return front, at
  end
  return lock.overflow > 0 and redis.call('HGET', KEYS[TURNS], lock.key .. id)
end

local function remove(lock, id, bytes, at)
  local weight, _, mark = read_profile(bytes, at and at + TURN_SIZE - 1)
  if mark then
    set_note(lock, id, false)
    lock.has_news = lock.has_news or mark == WITH_VALUE
  end
  if not at then
    return rare().remove_from_overflow(lock, bytes)
  end
  local rest = bytes:sub(at + TURN_SIZE)
  lock.front = at == 1 and rest or bytes:sub(1, at - 1) .. rest
  if at <= lock.held then
    lock.held, lock.used = lock.held - TURN_SIZE, lock.used - weight
  end
  if at <= lock.told then
    lock.told = lock.told - TURN_SIZE
  end
end

-- Gives the lock to every further turn that fits, and expires the dead ones on the way.
local function advance(lock)
  while lock.used < EVERYTHING and (lock.held < #lock.front or lock.overflow > 0) do
    local front, at, last = lock.front, lock.held + 1, lock.held + TURN_SIZE
    if last > #front then
      rare().refill(lock, WAITERS_IN_FRONT)
    else
      local deadline, lease = struct.unpack('<dI4', front, at + 24)
      local weight, capacity = read_profile(front, last)
      if deadline <= now and expiries_left > 0 then
        rare().expire(lock, at)
      elseif deadline > now + 2 * lease * 1000 then
        rare().shorten_deadlines(lock)
      elseif lock.used + weight <= capacity then
        lock.held, lock.used = last, lock.used + weight
      else
        return
      end
    end
  end
end
