-- Joining and leaving, which most calls consist of. A step returns its answer.
-- luacheck: ignore 211, read globals TURN_SIZE WAITING CLAIMED WITH_VALUE NOBODY WAITERS_IN_FRONT
-- luacheck: read globals is_full is_resent TO_HOLDER TO_WAITER HOLDS QUEUED BUSY DONE read_profile
-- luacheck: read globals advance expiries_left find rare remove set_note now

-- Tells a turn where it stands. Any turn may die, and then nobody pushes, so a waiter is told when
-- to look again.
local function standing(lock, at, number, lease, previous)
  if at and at <= lock.held then
    if at == lock.told + 1 then
      lock.told = lock.told + TURN_SIZE
    end
    return struct.pack(TO_HOLDER, HOLDS, number, lease)
  elseif not lock.first_expiry then
    local front, first = lock.front, math.huge
    for other = 1, #front, TURN_SIZE do
      local deadline = struct.unpack('<d', front, other + 24)
      first = deadline > now and deadline < first and deadline or first
    end
    lock.first_expiry = first
  end
  local time_left = expiries_left > 0 and lock.first_expiry - now or 0
  return struct.pack(TO_WAITER, QUEUED, number, lease, lock.stamp, previous, time_left)
end

-- Takes a place in the queue, or keeps the one that the turn has. A try takes only a grant.
local function join(lock, step)
  if is_resent then
    -- The first copy may have joined on a deposed primary, even under the same number, and that
    -- primary's push must not match.
    rare().restamp(lock)
  end
  if find(lock, step.id) then
    return rare().rejoin(lock, step)
  end
  local weight, capacity, mark = read_profile(step.profile)
  local size, previous, lease = #lock.front, lock.last, step.lease
  local is_in_front = lock.overflow == 0 and size - lock.held < WAITERS_IN_FRONT * TURN_SIZE
  local is_granted = is_in_front and size == lock.held and lock.used + weight <= capacity
  local refusal = step.verb == 'T' and not is_granted and BUSY
    or (is_full or not is_in_front) and rare().refusal(lock)
  if refusal then
    return refusal
  end

  local number = previous < now and now or previous + 1
  local state = is_granted and CLAIMED or WAITING
  local turn = step.id .. struct.pack('<ddI4B', number, now + lease * 1000, lease, state)
    .. step.recipient .. NOBODY .. step.profile
  lock.last = number
  if mark then
    set_note(lock, step.id, step.note)
    lock.has_news = lock.has_news or is_granted and mark == WITH_VALUE
  end
  if is_in_front then
    lock.front = lock.front .. turn
  else
    rare().add_to_overflow(lock, turn)
  end
  if is_granted then
    lock.held, lock.used = size + TURN_SIZE, lock.used + weight
  end
  return standing(lock, is_in_front and size + 1, number, lease, previous)
end

-- Number 0 stands for any.
local function leave(lock, step)
  local bytes, at = find(lock, step.id)
  if bytes and (step.number == 0 or step.number == struct.unpack('<d', bytes, (at or 1) + 16)) then
    remove(lock, step.id, bytes, at)
    advance(lock)
  end
  return DONE
end
