-- Takes the steps that alone.lua has left, lock by lock, and notes who must be told.
-- luacheck: read globals FLOOR FORMAT HEADER TURN_SIZE BROKEN WITH_VALUE NOBODY NEWER_FORMAT
-- luacheck: read globals contended advance join leave open rare
-- luacheck: globals answers floor messages queues

messages = {}
for index, steps in pairs(contended) do
  local lock = open(KEYS[FLOOR - 1 + index], queues[index], floor)
  if lock then
    advance(lock)
    lock.told = lock.told < lock.held and lock.told or lock.held
  end

  for order = 1, #steps do
    local step = steps[order]
    local verb = step.verb
    local take = (verb == 'J' or verb == 'T') and join or (verb == 'L' or verb == 'N') and leave
    answers[step.count] = lock and (take or rare().steps[verb])(lock, step) or NEWER_FORMAT
  end

  if lock and lock.front == '' then
    queues[index], floor = false, math.max(floor, lock.last)
  elseif lock then
    queues[index] = struct.pack(HEADER, FORMAT, lock.last, lock.stamp, lock.overflow) .. lock.front
    for at = lock.told + 1, lock.held, TURN_SIZE do
      local number, _, _, state, recipient = struct.unpack('<ddI4Bc16', lock.front, at + 16)
      if recipient ~= NOBODY then
        local inbox = string.format('inbox:%08x%08x', struct.unpack('>I4I4', recipient))
        -- Number 0 matches no turn, so it makes the owner ask.
        local push = struct.pack('<dd', lock.stamp, state == BROKEN and 0 or number)
        messages[#messages + 1] = { inbox, 'L' .. recipient .. push }
      end
      if lock.front:byte(at + TURN_SIZE - 1) == WITH_VALUE then
        lock.has_news = true
      end
    end
  end
  if lock and lock.has_news then
    messages[#messages + 1] = { 'elections', 'L' .. lock.key }
  end
end
