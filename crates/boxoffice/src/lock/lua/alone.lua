-- Reads a batch of steps and the queues of their locks, and takes the steps that meet no other
-- turn: they make the queue of a free lock, or delete the queue that they are alone in. Those have
-- nothing to decide. Taking them as steps.lua does would cost Redis over a third more.
--
-- Its own ARGV: the prefix of channels, and a random number.
-- luacheck: ignore 211 231 241, read globals FLOOR TURNS FORMAT HEADER HEADER_SIZE TURN_SIZE
-- luacheck: read globals WITH_VALUE WITH_NOTE NOBODY STEP DETAILS TO_HOLDER HOLDS DONE now is_full
-- luacheck: read globals is_resent CLAIMED

if is_full then
  -- A full Redis lets a script finish once it has run a write that takes no memory.
  redis.call('HDEL', KEYS[TURNS], '')
end

-- A step names its lock by its index here, where the floor comes first. A free lock is false.
local queues = redis.call('MGET', unpack(KEYS, FLOOR))
local floor = tonumber(queues[1]) or 0
local answers = {}
local notes -- by field, each note to write, or false to delete it
local contended -- by lock, the steps that are left to contended.lua
local messages -- each channel, and what to publish on it

do
  local steps, at, count, unpack_bytes = ARGV[1], 1, 0, struct.unpack
  local number, lease, remote, profile, note, may_make_queue
  -- Queues that are made together share most of their bytes.
  local made_floor, made_lease, header, times, granted
  while at <= #steps do
    local verb, index, id, has_details
    verb, index, id, has_details, at = unpack_bytes(STEP, steps, at)
    if has_details == 1 then
      number, lease, remote, profile, note, at = unpack_bytes(DETAILS, steps, at)
      may_make_queue = not (is_resent or is_full or note ~= '' and profile:byte(-1) == WITH_VALUE)
    end
    local queue, recipient = queues[index], remote == '' and id or remote
    local answer, its_note
    local is_first = not (contended and contended[index])
    if not queue and is_first and may_make_queue and (verb == 'J' or verb == 'T') then
      if floor ~= made_floor or lease ~= made_lease then
        local last = floor < now and now or floor + 1
        header = struct.pack(HEADER, FORMAT, last, 0, 0)
        times = struct.pack('<ddI4B', last, now + lease * 1000, lease, CLAIMED)
        made_floor, made_lease, granted = floor, lease, struct.pack(TO_HOLDER, HOLDS, last, lease)
      end
      queues[index] = header .. id .. times .. recipient .. NOBODY .. profile
      answer, its_note = granted, note ~= '' and note or nil
    elseif queue and is_first and verb == 'L' and #queue == HEADER_SIZE + TURN_SIZE then
      local format, last, _, overflow, head = unpack_bytes('<BddI4c16', queue)
      local mark = queue:byte(-1)
      if format == FORMAT and overflow == 0 and head == id and mark ~= WITH_VALUE then
        queues[index], answer, floor = false, DONE, last > floor and last or floor
        if mark == WITH_NOTE then
          its_note = false
        end
      end
    end

    count = count + 1
    answers[count] = answer or ''
    if its_note ~= nil then
      notes = notes or {}
      notes[KEYS[FLOOR - 1 + index] .. id .. 'note'] = its_note
    elseif not answer then
      local step = {
        count = count, verb = verb, id = id, recipient = recipient,
        number = verb == 'L' and 0 or number, lease = lease, profile = profile, note = note,
      }
      if is_first then
        contended = contended or {}
        contended[index] = { step }
      else
        table.insert(contended[index], step)
      end
    end
  end
end
