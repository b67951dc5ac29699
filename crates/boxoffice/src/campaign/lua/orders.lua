-- Decides a batch of operations on orders, each alone and in turn. Follows book.lua and steps.lua.
--
-- Own         how many operations, in two bytes; whether an earlier call with them may still be on
--             its way, whether two are on one order, and whether Redis is full, in a byte each.
--             Then, unless there is only one, the subject to read for each: see steps.lua
-- ARGV[2]     the operations, laid out like journal records, and then the notes of repairs
-- ARGV[3...]  each operation's order field; after a lone one, its subject's field too
--
-- An operation starts with its verb:
--   G  deduct, or hold if its number is a duration    T  the same, tried before    K  check
--   C  confirm    X  cancel    S  show    F  refund, with the refund's id in place of a subject
--   R  repair, whose number is the position of its note
--
-- Reply   one string of answers, in `more` if there are several operations. If it has too few,
--         overdue holds must be freed before the next can be decided: call again with the rest.
--   G          granted as asked         N reason left  refused
--   D order    done                     ?              no such order
--   B order    done; the rest is back   ! order        the id has other content
--   P order    done before              S              the order needs a subject
--   M          it needs memory, and Redis is full
--
-- This is the hot path, so it is one loop over locals, in five stages.
--
-- luacheck: read globals ANY_AMOUNT ANY_ORDERS ANY_UNITS BOOK CLOSED DAY HOLDS OPEN SUSPENDED call
-- luacheck: read globals day_offset decode encode fetched gate midnight mode next_step now
-- luacheck: read globals OWN read_subjects seq sub max_amount max_units max_orders max_order_amount
-- luacheck: read globals max_order_units max_day_amount max_day_units max_day_orders
-- luacheck: read globals max_own_amount max_own_units max_own_orders
-- luacheck: read globals max_own_day_amount max_own_day_units max_own_day_orders
-- luacheck: globals ended_holds events grants grows log logged new_holds next_expiry refusals
-- luacheck: globals more reply writes written held_amount held_units held_orders
-- luacheck: globals today_amount today_units today_orders used_amount used_units used_orders

local MAX_EXPIRIES = '256'
local LAST_USAGE_LIMIT, OVER_REFUND = 12, 23
local NO_SUBJECT = 's'
-- A verb or step, amount, units, a number, the subject's field, and the id's length less one.
local TERMS, TERMS_START = '<c1I6I4I5Hc0B', '<c1I6I4I5H'
-- The start of the operation that an overdue hold is given.
local EXPIRE = 'E\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0'
-- An order starts with its state, the journal batch that last changed it, and when it was charged.
-- Its terms follow, then its refunds if it has any, then the field of the subject's previous order.
local STATE, ORDER = '<c1I5I6', '<c1I5I6xI6I4I5Hc0xB'
-- A subject has its usage, the day it last changed, the part of the usage that was charged before
-- that day if there is any, and the field of its newest order.
local SUBJECT = '<I7I5I4HB'

local args, operations = ARGV, ARGV[2]
local count, resent, repeats, full, subjects_at = decode('<HBBB', args[1], OWN)
local in_doubt = resent == 1 or args[#args] == '1'
local today, batch = (midnight + day_offset) / DAY, seq + 1
-- Fields that this script has changed, and a lone operation's subject, which is false if absent.
local cache = count == 1 and { [args[4]] = fetched[4] } or {}
-- Once they have been read: each operation's subject, and their records from operation `first` on.
local subjects, records, first
local has_day_limit = max_day_amount < ANY_AMOUNT or max_day_units < ANY_UNITS
  or max_day_orders < ANY_ORDERS
local has_own_day_limit = max_own_day_amount < ANY_AMOUNT or max_own_day_units < ANY_UNITS
  or max_own_day_orders < ANY_ORDERS
local needs_subject = has_own_day_limit or max_own_amount < ANY_AMOUNT or max_own_units < ANY_UNITS
  or max_own_orders < ANY_ORDERS

-- Overdue holds go first, as operations of their own.
local due, overdue, overdue_orders = 0, nil, nil
if next_expiry <= now then
  overdue = call('ZRANGEBYSCORE', HOLDS, '-inf', string.format('%d', now), 'LIMIT', 0, MAX_EXPIRIES)
  due = #overdue
  next_expiry = tonumber(call('ZRANGE', HOLDS, due, due, 'WITHSCORES')[2]) or math.huge
  overdue_orders = due > 0 and call('HMGET', BOOK, unpack(overdue))
end
local still_overdue, orders_repeat = next_expiry <= now, repeats == 1 or due > 0

local answers, answered = { nil }, 0
local batch_bytes, spent_now, held_now, deadline, score, last_reason, last_left, last_refusal
-- The next operation starts at `at`. A grant's journal record is its operation as it came, so the
-- grants from `run` to there are journalled in one piece.
local at, run = 1, 1

for i = 1 - due, count do
  local start, field, order = at, args[2 + i], fetched[2 + i]
  local verb, amount, units, number, size = decode(TERMS_START, i > 0 and operations or EXPIRE, at)
  if i > 0 then
    at = at + 19 + size + #field
    if orders_repeat then
      order = cache[field] or order
    end
  else
    field, order = overdue[due + i], overdue_orders[due + i]
  end

  -- 1. Find the step. The order comes before the gate and the limits: a winner who asks again has
  -- still won.
  local answer, step, becomes, orders, reason -- as `next_step` gives them
  local left, state, previous, charged, subject, text, receipt
  if order then
    local took_amount, took_units, duration, has_refunds, tail
    state, previous, charged, took_amount, took_units, duration, subject, has_refunds, tail =
      decode(ORDER, order)
    if still_overdue and i > 0 and state == 'h' and charged + duration <= now then
      at = start
      break
    end
    local back_amount, back_units = 0, 0
    if has_refunds == 1 then
      back_amount, back_units = decode('<I6I4', order, tail)
    end
    answer, step, becomes, orders, reason = next_step(verb, state)
    if verb == 'X' or verb == 'C' or verb == 'E' or verb == 'S' then
      amount = took_amount - back_amount
      units = took_units - back_units
    elseif verb ~= 'F' then
      local named = sub(operations, start + 18, start + 17 + size)
      if state == 'b' then
        subject = named
      elseif amount ~= took_amount or units ~= took_units or named ~= subject then
        step, answer, reason = nil, '!', nil
      end
    else
      text = sub(operations, start + 19, start + 17 + size)
      receipt = encode('<c1Hc0c0', 'r', #field, field, text)
      local earlier = cache[receipt] or call('HGET', BOOK, receipt)
      back_amount, back_units = back_amount + amount, back_units + units
      if earlier then
        step, answer, reason = nil, earlier == encode('<I6I4', amount, units) and 'P' or '!', nil
      elseif step and mode ~= CLOSED and (back_amount > took_amount or back_units > took_units) then
        reason = OVER_REFUND
      elseif step then
        order = sub(order, 1, tail - 2) .. encode('<BI6I4', 1, back_amount, back_units)
          .. sub(order, tail + 10 * has_refunds)
      end
    end
  elseif verb ~= 'G' and verb ~= 'T' and verb ~= 'K' then
    answer, step, becomes, orders = next_step(verb)
  elseif needs_subject and size == #NO_SUBJECT then
    answer = 'S'
  else
    answer, step, orders = 'G', 'G', 1
  end
  if full == 1 and step and verb ~= 'K' and (not state or state == 'b' or step == 'F') then
    step, answer, reason = nil, 'M', nil
  elseif gate ~= OPEN and step then
    if step == 'G' or mode == CLOSED and step ~= 'E' or mode == SUSPENDED and step == 'L' then
      reason = gate
    end
  end

  -- 2. Hold it to the limits, and move the usage. The reasons are numbered as in docs/format.md:
  -- amount, units and orders of each scope.
  local newest = ''
  if reason or not step then
    orders = nil
  elseif step == 'R' then
    if amount > ANY_AMOUNT - used_amount then reason, left = 1, ANY_AMOUNT - used_amount
    elseif units > ANY_UNITS - used_units then reason, left = 2, ANY_UNITS - used_units
    end
  elseif orders == 1 then
    if amount > max_order_amount then reason, left = 13, max_order_amount
    elseif units > max_order_units then reason, left = 14, max_order_units
    elseif amount > max_amount - used_amount then reason, left = 1, max_amount - used_amount
    elseif units > max_units - used_units then reason, left = 2, max_units - used_units
    elseif used_orders >= max_orders then reason = 3
    elseif has_day_limit then
      if amount > max_day_amount - today_amount then reason, left = 4, max_day_amount - today_amount
      elseif units > max_day_units - today_units then reason, left = 5, max_day_units - today_units
      elseif today_orders >= max_day_orders then reason = 6
      end
    end
  end
  if orders and not reason then
    -- Subjects are read when the first is needed: a batch that meets a sell-out needs none.
    if not subjects and i > 0 and count > 1 then
      first, subjects, records = i, read_subjects(fetched, subjects_at, i, count)
    end
    local listed = subjects and subjects[i]
    subject = subject or listed or args[4]
    local record = cache[subject]
    if record == nil then
      if subject == listed then
        record = records[i - first + 1]
      else
        record = call('HGET', BOOK, subject)
      end
    end
    local own_amount, own_units, own_orders, past_amount, past_units, past_orders = 0, 0, 0, 0, 0, 0
    if record then
      local day, has_past
      own_amount, own_units, own_orders, day, has_past = decode(SUBJECT, record)
      if day ~= today then
        past_amount, past_units, past_orders = own_amount, own_units, own_orders
      elseif has_past == 1 then
        past_amount, past_units, past_orders = decode('<I7I5I4', record, 20)
      end
      newest = sub(record, 20 + 16 * has_past)
    end

    if orders == 1 and step ~= 'R' then
      if amount > max_own_amount - own_amount then reason, left = 7, max_own_amount - own_amount
      elseif units > max_own_units - own_units then reason, left = 8, max_own_units - own_units
      elseif own_orders >= max_own_orders then reason = 9
      elseif has_own_day_limit then
        local day_amount, day_units = own_amount - past_amount, own_units - past_units
        if amount > max_own_day_amount - day_amount then
          reason, left = 10, max_own_day_amount - day_amount
        elseif units > max_own_day_units - day_units then
          reason, left = 11, max_own_day_units - day_units
        elseif own_orders - past_orders >= max_own_day_orders then reason = 12
        end
      end
    end

    if not reason and verb ~= 'K' then
      local by_amount, by_units = amount, units
      if orders ~= 1 then
        by_amount, by_units = -amount, -units
      end
      used_amount = used_amount + by_amount
      used_units = used_units + by_units
      used_orders = used_orders + orders
      -- A return is credited to the day that was charged.
      if orders == 1 or charged >= midnight then
        today_amount = today_amount + by_amount
        today_units = today_units + by_units
        today_orders = today_orders + orders
      else
        past_amount = past_amount + by_amount
        past_units = past_units + by_units
        past_orders = past_orders + orders
      end
      local link = (not state or state == 'b') and field or newest
      local past = past_orders > 0 and encode('<BI7I5I4', 1, past_amount, past_units, past_orders)
      record = encode(past and '<I7I5I4Hc0' or '<I7I5I4Hxc0',
        own_amount + by_amount, own_units + by_units, own_orders + orders, today,
        past and past .. link or link)
      cache[subject] = record
      written = written + 2
      writes[written - 1] = subject
      writes[written] = record
    end
  end

  -- 3. Refuse, unless the holds that are still overdue could make room.
  if reason then
    if still_overdue and reason <= LAST_USAGE_LIMIT then
      at = start
      break
    end
    if reason ~= last_reason or left ~= last_left then
      last_reason, last_left, last_refusal = reason, left, encode('<c1Bd', 'N', reason, left or 0)
    end
    answer = last_refusal
    if verb ~= 'K' and i > 0 then
      refusals = refusals or {}
      refusals[reason] = (refusals[reason] or 0) + 1
    end
    -- An earlier copy may still land, and must not charge an order that was told no.
    if (in_doubt or verb == 'T') and mode ~= CLOSED and step == 'G' then
      step, becomes = select(2, next_step('X'))
    else
      step = nil
    end
  end
  if verb == 'K' then
    step = nil
  end

  -- 4. Write the order, and journal its step.
  if step == 'G' then
    local prefix = spent_now
    if number > 0 then
      if deadline ~= now + number then
        deadline, new_holds = now + number, new_holds or {}
        score, next_expiry = string.format('%d', deadline), math.min(next_expiry, deadline)
        held_now = encode(STATE, 'h', batch, now)
      end
      local filled = #new_holds
      prefix, new_holds[filled + 1], new_holds[filled + 2] = held_now, score, field
      held_amount, held_units = held_amount + amount, held_units + units
      held_orders = held_orders + 1
    elseif not prefix then
      spent_now = encode(STATE, 's', batch, now)
      prefix = spent_now
    end
    order = prefix .. sub(operations, start, start + 18 + size) .. '\0' .. newest
    grants = grants + 1
    grows = true
  else
    if run < start then
      logged = logged + 1
      log[logged] = sub(operations, run, start - 1)
    end
    run = at
    if step then
      if state == 'h' then
        ended_holds = ended_holds or {}
        ended_holds[#ended_holds + 1] = field
        held_amount = held_amount - amount
        held_units = held_units - units
        held_orders = held_orders - 1
      elseif step == 'F' then
        cache[receipt], grows = encode('<I6I4', amount, units), true
        writes[written + 1], writes[written + 2], written = receipt, cache[receipt], written + 2
      elseif step == 'L' then
        grants = grants + 1
      elseif step == 'R' then
        text = decode('<Hc0', operations, number)
      elseif step == 'B' then
        amount, units, subject, newest = 0, 0, NO_SUBJECT, ''
      elseif step == 'V' then
        amount, units = 0, 0
      end
      local terms = encode(TERMS, step, amount, units, previous or 0, #subject, subject, #field - 2)
      logged = logged + 2
      log[logged - 1] = terms
      log[logged] = text and encode('<c0Hc0', field, #text, text) or field
      if not state or state == 'b' then
        order, grows = encode(STATE, becomes, batch, now) .. terms .. '\0' .. newest, true
      elseif orders == 1 then
        order = encode(STATE, becomes, batch, now) .. sub(order, 13)
      else
        batch_bytes = batch_bytes or encode('<I5', batch)
        order = becomes .. batch_bytes .. sub(order, 7)
      end
    end
  end
  if step then
    if orders_repeat then
      cache[field] = order
    end
    events = events + 1
    written = written + 2
    writes[written - 1] = field
    writes[written] = order
  end

  -- 5. Answer. No id has the byte 255, so it can end an order.
  if i > 0 then
    answered = answered + 1
    answers[answered] = answer
    if answer ~= 'G' and order
      and (answer == 'D' or answer == 'B' or answer == 'P' or answer == '!') then
      answered = answered + 2
      answers[answered - 1] = order
      answers[answered] = '\255'
    end
  end
end

if run < at then
  log[logged + 1] = at - run == #operations and operations or sub(operations, run, at - 1)
end
if count > 1 then
  -- Apart from the head, because Lua hashes every byte of every string that it makes.
  more = { '', table.concat(answers) }
else
  reply = answered == 1 and answers[1] or table.concat(answers)
end
