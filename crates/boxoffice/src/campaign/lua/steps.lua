-- The state table of an order, and the reading of subjects. Comes before orders.lua.
--
-- These functions use nothing from outside themselves: Redis builds a script's closures afresh for
-- every call, and each captured variable would cost a lone order time.
--
-- luacheck: push ignore 211

-- What a verb does to an order, if limits and the campaign's mode allow. The order is held (h),
-- spent (s), expired (e), cancelled (c), blocked (b) or unknown (nil).
--
-- Returns the answer; or the answer, the step as the journal names it, the new state, and how the
-- step counts as an order: 1 if it takes, -1 if it gives all back, 0 if it gives some back, and nil
-- if it moves nothing; or four nils and the reason for a refusal.
local function next_step(verb, state)
  if verb == 'X' then -- cancel
    if state == 's' then return 'B', 'X', 'c', -1 end
    if state == 'h' then return 'B', 'U', 'c', -1 end
    if state == 'e' then return 'D', 'V', 'c' end
    if not state then return 'D', 'B', 'b' end
    return 'P'
  elseif verb == 'R' and (not state or state == 'b' or state == 'e') then -- repair
    return 'D', 'R', 's', 1
  elseif not state then
    return '?'
  elseif verb == 'C' or verb == 'R' then -- confirm
    if state == 'h' then return 'D', 'C', 's' end
    if state == 'e' then return 'D', 'L', 's', 1 end
    if state == 's' then return 'P' end
  elseif verb == 'E' then -- expire
    if state == 'h' then return 'D', 'E', 'e', -1 end
  elseif verb == 'S' then -- show
    return 'P'
  elseif verb == 'F' then -- refund
    if state == 's' then return 'D', 'F', 's', 0 end
  elseif state == 'h' or state == 's' then -- a deduct or check of a known order
    return 'P'
  end
  local WAS_CANCELLED, HAS_EXPIRED, NOT_CONFIRMED = 20, 21, 22
  return nil, nil, nil, nil,
    state == 'h' and NOT_CONFIRMED or state == 'e' and HAS_EXPIRED or WAS_CANCELLED
end

-- Reads with one call the subjects that operations `first` to `last` may need, which are listed in
-- ARGV[1] from `at`: each is a subject's field, 'o' for that of the stored order, or '' for none.
-- Returns each operation's subject, and the records from `first` on.
local function read_subjects(fetched, at, first, last)
  local decode = struct.unpack
  local OF_THE_ORDER = 'o'
  local subjects = { decode('<' .. string.rep('Hc0', last), ARGV[1], at) }
  for i = first, last do
    if subjects[i] == OF_THE_ORDER then
      local order = fetched[2 + i]
      subjects[i] = order and decode('<Hc0', order, 29) or ''
    end
  end
  return subjects, redis.call('HMGET', KEYS[1], unpack(subjects, first, last))
end

-- luacheck: pop
