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

-- Reads into `cache`, with one call, the subjects that operations `first` to `last` may need, and
-- returns them by operation. Operation `first` starts at `at`.
local function read_subjects(cache, fetched, operations, at, first, last)
  local decode, byte, fields = struct.unpack, string.byte, ARGV
  local CONFIRM, CANCEL = 67, 88
  local subjects, wanted, count = {}, {}, 0
  for i = first, last do
    local order = fetched[2 + i]
    local verb, subject = order and byte(operations, at), nil
    if verb == CANCEL or verb == CONFIRM then
      at = at + 20 + #fields[2 + i]
    else
      subject, at = decode('<Hc0', operations, at + 16)
      at = at + 1 + #fields[2 + i]
    end
    subjects[i] = subject
    if order then
      subject = verb ~= CONFIRM and decode('<Hc0', order, 29)
    end
    if subject and cache[subject] == nil then
      count = count + 1
      wanted[count] = subject
    end
  end
  local records = count > 0 and redis.call('HMGET', KEYS[1], unpack(wanted))
  for i = 1, count do
    cache[wanted[i]] = records[i]
  end
  return subjects
end

-- luacheck: pop
