-- The state table of an order, and the reading of subjects. Comes before orders.lua.
--
-- These functions use nothing from outside themselves: Redis builds a script's closures afresh for
-- every call, and each captured variable would cost a lone order time.
--
-- luacheck: push ignore 211

-- What a verb does to an order in a state, if limits and the campaign's mode allow. Returns the
-- step as the journal names it and the new state; or nil and an answer; or nil, nil and a reason.
local function next_step(verb, state)
  local HELD, SPENT, EXPIRED, CANCELLED, BLOCKED = 'h', 's', 'e', 'c', 'b'
  local WAS_CANCELLED, HAS_EXPIRED, NOT_CONFIRMED = 20, 21, 22

  if verb == 'X' then -- cancel
    if state == SPENT then return 'X', CANCELLED end
    if state == HELD then return 'U', CANCELLED end
    if state == EXPIRED then return 'V', CANCELLED end
    if not state then return 'B', BLOCKED end
    return nil, 'P'
  elseif verb == 'R' and (not state or state == BLOCKED or state == EXPIRED) then -- repair
    return 'R', SPENT
  elseif not state then
    return nil, '?'
  elseif verb == 'C' or verb == 'R' then -- confirm
    if state == HELD then return 'C', SPENT end
    if state == EXPIRED then return 'L', SPENT end
    if state == SPENT then return nil, 'P' end
  elseif verb == 'E' then -- expire
    if state == HELD then return 'E', EXPIRED end
  elseif verb == 'S' then -- show
    return nil, 'P'
  elseif verb == 'F' then -- refund
    if state == SPENT then return 'F', SPENT end
    if state == HELD then return nil, nil, NOT_CONFIRMED end
  elseif state == HELD or state == SPENT then -- a deduct or check of a known order
    return nil, 'P'
  end
  return nil, nil, state == EXPIRED and HAS_EXPIRED or WAS_CANCELLED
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
