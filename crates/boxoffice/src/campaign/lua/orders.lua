-- Decides a batch of operations on orders, each alone and in turn. Follows limits.lua.
--
-- An operation is CONFIRM, CANCEL or SHOW, or else terms that start with a verb:
--   G  deduct, or hold if the terms have a duration    T  the same, tried before
--   K  check                                           R  repair; its note follows the terms
--   F  refund, with the refund's id in place of the subject
--
-- Result  book.lua's, then one string of answers. If it has too few, overdue holds remain to be
--         freed before the next operation may be refused: call again with the rest.
--   G               granted as asked        N reason left  refused
--   D order         done                    ?              no such order
--   B order         done; the rest is back  ! order        the id has other content
--   P order         done before             S              the order needs a subject
--
-- luacheck: read globals BOOK CANCEL CLOSED CONFIRM EXPIRE HOLDS OPEN SHOW SUSPENDED args cache
-- luacheck: read globals call change charge commit count credit decode encode fields gate
-- luacheck: read globals ignore_full_memory in_doubt journal mode now ops read rules seq
-- luacheck: read globals still_overdue stored sub sweeping
-- luacheck: globals grants held_amount held_orders held_units next_expiry

local HELD, SPENT, EXPIRED, CANCELLED, BLOCKED = 'h', 's', 'e', 'c', 'b'
local WAS_CANCELLED, HAS_EXPIRED, NOT_CONFIRMED, OVER_REFUND = 20, 21, 22, 23
local NO_SUBJECT = 's'

-- Kind, amount, units, a duration or an earlier sequence number, subject, length of the id less 1.
local TERMS, TERMS_OUT = '<c1I6I4I5Hc0x', '<c1I6I4I5Hc0B'
-- An order starts with its state, the time it was charged, and the journal entry that last changed
-- it. Its terms follow, then what has been refunded, then the subject's previous order.
local STATE, ORDER = '<c1I6I5', '<c1I6I5xI6I4I5Hc0x'

local entry = seq + 1
local refusing = gate()
local spent_now, held_now = encode(STATE, SPENT, now, entry), nil
local growing, refusals, new_holds, ended_holds, hold_deadline, hold_score

local function with_order(answer, order)
  return encode('<c1Hc0', answer, #order, order)
end

-- Returns nil, for "call again", if freeing the rest of the overdue holds could make room.
local function refuse(reason, left, dry_run)
  if still_overdue and reason <= 12 then
    return nil
  elseif not dry_run then
    refusals = refusals or {}
    refusals[reason] = (refusals[reason] or 0) + 1
  end
  return encode('<c1Bd', 'N', reason, left or 0)
end

local function journal_step(kind, field, subject, amount, units, previous, text)
  journal(encode(TERMS_OUT, kind, amount, units, previous, #subject, subject, #field - 2),
    text and encode('<c0Hc0', field, #text, text) or field)
end

-- Puts an order in a new state, and journals the step.
local function move(kind, field, order, state, charged, amount, units, text)
  local _, _, previous, _, _, _, subject = decode(ORDER, order)
  journal_step(kind, field, subject, amount, units, previous, text)
  order = encode(STATE, state, charged, entry) .. sub(order, 13)
  change(field, order)
  return order
end

local function block(field)
  local order = encode(STATE, BLOCKED, now, entry)
    .. encode(TERMS_OUT, 'B', 0, 0, 0, 1, NO_SUBJECT, #field - 2) .. '\0'
  journal_step('B', field, NO_SUBJECT, 0, 0, 0)
  change(field, order)
  growing = true
  return order
end

local function start_hold(field, amount, units, duration)
  held_amount, held_units, held_orders = held_amount + amount, held_units + units, held_orders + 1
  if hold_deadline ~= now + duration then
    hold_deadline = now + duration
    hold_score = string.format('%d', hold_deadline)
    next_expiry = math.min(next_expiry, hold_deadline)
    held_now, new_holds = encode(STATE, HELD, now, entry), new_holds or {}
  end
  local size = #new_holds
  new_holds[size + 1], new_holds[size + 2] = hold_score, field
end

local function end_hold(field, amount, units)
  held_amount, held_units, held_orders = held_amount - amount, held_units - units, held_orders - 1
  ended_holds = ended_holds or {}
  ended_holds[#ended_holds + 1] = field
end

local function expire_if_due(field, order)
  local state, charged, _, amount, units, duration, subject = decode(ORDER, order)
  if state ~= HELD or charged + duration > now then
    return order
  end
  end_hold(field, amount, units)
  credit(subject, charged, amount, units, 1)
  return move('E', field, order, EXPIRED, charged, amount, units)
end

local function confirm(field, order)
  if not order then
    return '?'
  end
  local state, charged, _, amount, units, _, subject = decode(ORDER, order)
  if state == SPENT then
    return with_order('P', order)
  elseif state == CANCELLED or state == BLOCKED then
    return refuse(WAS_CANCELLED)
  elseif mode == CLOSED or mode == SUSPENDED and state == EXPIRED then
    return refuse(mode)
  elseif state == HELD then
    end_hold(field, amount, units)
    return with_order('D', move('C', field, order, SPENT, charged, amount, units))
  end
  local reason, left = charge(rules, subject, amount, units)
  if reason then
    local answer = refuse(reason, left)
    -- As with a deduct, an earlier copy must not charge an order that was told no.
    if answer and in_doubt then
      move('V', field, order, CANCELLED, charged, 0, 0)
    end
    return answer
  end
  grants = grants + 1
  return with_order('D', move('L', field, order, SPENT, now, amount, units))
end

-- The amount and units that refunds have given back, and where the order goes on after them.
local function refunded(order, at)
  if string.byte(order, at) == 0 then
    return 0, 0, at + 1
  end
  return decode('<I6I4', order, at + 1)
end

local function cancel(field, order)
  if not order then
    return mode == CLOSED and refuse(CLOSED) or with_order('D', block(field))
  end
  local state, charged, _, amount, units, _, subject, at = decode(ORDER, order)
  if state == CANCELLED or state == BLOCKED then
    return with_order('P', order)
  elseif mode == CLOSED then
    return refuse(CLOSED)
  elseif state == EXPIRED then
    return with_order('D', move('V', field, order, CANCELLED, charged, 0, 0))
  elseif state == HELD then
    end_hold(field, amount, units)
  end
  local back_amount, back_units = refunded(order, at)
  amount, units = amount - back_amount, units - back_units
  credit(subject, charged, amount, units, 1)
  local kind = state == HELD and 'U' or 'X'
  return with_order('B', move(kind, field, order, CANCELLED, charged, amount, units))
end

local function refund(field, order, amount, units, id)
  if not order then
    return '?'
  end
  local receipt, asked = encode('<c1Hc0c0', 'r', #field, field, id), encode('<I6I4', amount, units)
  local earlier = read(receipt)
  if earlier then
    return with_order(earlier == asked and 'P' or '!', order)
  end
  local state, charged, _, took_amount, took_units, _, subject, at = decode(ORDER, order)
  if state ~= SPENT then
    local reason = state == HELD and NOT_CONFIRMED or state == EXPIRED and HAS_EXPIRED
    return refuse(reason or WAS_CANCELLED)
  elseif mode == CLOSED then
    return refuse(CLOSED)
  end
  local back_amount, back_units, after = refunded(order, at)
  back_amount, back_units = back_amount + amount, back_units + units
  if back_amount > took_amount or back_units > took_units then
    return refuse(OVER_REFUND)
  end
  credit(subject, charged, amount, units, 0)
  change(receipt, asked)
  growing = true
  order = sub(order, 1, at - 1) .. encode('<BI6I4', 1, back_amount, back_units) .. sub(order, after)
  return with_order('D', move('F', field, order, SPENT, charged, amount, units, id))
end

-- What stands in `rules` for no limit: one more than the largest limit, and exact in a record.
local function no_limits()
  local a, u, o = 9e15 + 1, 1e12 + 1, 4e9 + 1
  return { a, u, o, a, u, o, a, u, o, a, u, o, a, u }
end

local function limits_subjects()
  local none = no_limits()
  for limit = 7, 12 do
    if rules[limit] < none[limit] then
      return true
    end
  end
  return false
end

local function differs(order, amount, units, subject)
  local state, _, _, its_amount, its_units, _, its_subject = decode(ORDER, order)
  return state ~= BLOCKED and (its_amount ~= amount or its_units ~= units or its_subject ~= subject)
end

-- Books an order that the order system has and the campaign lacks, whatever the limits say.
local function repair(field, order, op)
  local _, amount, units, _, subject, note_at = decode(TERMS, op)
  local state, _, previous = BLOCKED, nil, 0
  if order then
    if differs(order, amount, units, subject) then
      return with_order('!', order)
    end
    state, _, previous = decode(STATE, order)
  end
  if state ~= BLOCKED and state ~= EXPIRED then
    return confirm(field, order)
  elseif mode == CLOSED then
    return refuse(CLOSED)
  end
  local reason, detail = charge(no_limits(), subject, amount, units, state == BLOCKED and field)
  if reason then
    return refuse(reason, detail)
  elseif state == EXPIRED then
    return with_order('D', move('R', field, order, SPENT, now, amount, units, sub(op, note_at)))
  end
  journal_step('R', field, subject, amount, units, previous, sub(op, note_at))
  change(field, spent_now .. sub(op, 1, note_at - 1) .. '\0' .. detail)
  growing = true
  return 'G'
end

local function deduct(field, order, op)
  local verb, amount, units, duration, subject = decode(TERMS, op)
  if verb == 'F' then
    return refund(field, order, amount, units, sub(subject, 2))
  elseif verb == 'R' then
    return repair(field, order, op)
  end
  local dry_run = verb == 'K'
  -- The order comes before the gate and the limits: a winner who asks again has still won.
  if order then
    local state = sub(order, 1, 1)
    if differs(order, amount, units, subject) then
      return with_order('!', order)
    elseif state == HELD or state == SPENT then
      return with_order('P', order)
    end
    return refuse(state == EXPIRED and HAS_EXPIRED or WAS_CANCELLED, 0, dry_run)
  elseif subject == NO_SUBJECT and limits_subjects() then
    return 'S'
  end

  local reason, detail = refusing, 0
  if reason == OPEN then
    reason, detail = charge(rules, subject, amount, units, field, dry_run)
  end
  if reason then
    local answer = refuse(reason, detail, dry_run)
    -- An earlier copy may still land, and must not charge an order that was told no.
    if answer and (in_doubt or verb == 'T') and not dry_run and mode ~= CLOSED then
      block(field)
    end
    return answer
  elseif not dry_run then
    if duration > 0 then
      start_hold(field, amount, units, duration)
    end
    grants, growing = grants + 1, true
    journal(op, field)
    change(field, (duration > 0 and held_now or spent_now) .. op .. '\0' .. detail)
  end
  return 'G'
end

local answers = {}
for i = 1, count do
  local field, op = args[fields + i], args[ops + i]
  local order = cache[field] or stored[i]
  if sweeping and order then
    order = expire_if_due(field, order)
  end
  local answer
  if #op > 1 then
    answer = deduct(field, order, op)
  elseif op == CANCEL then
    answer = cancel(field, order)
  elseif op == CONFIRM then
    answer = confirm(field, order)
  elseif op == SHOW then
    answer = order and with_order('P', order) or '?'
  elseif op == EXPIRE then
    answer = ''
  end
  if not answer then
    break
  end
  answers[i] = answer
end

-- Without new orders, refunds or blocked ids, a batch only winds down what is already stored.
if not growing then
  ignore_full_memory()
end
local result = commit()
if new_holds then
  call('ZADD', HOLDS, unpack(new_holds))
end
if ended_holds then
  call('ZREM', HOLDS, unpack(ended_holds))
end
if refusals then
  for reason, times in pairs(refusals) do
    call('HINCRBY', BOOK, string.format('n%d', reason), times)
  end
end
result[4] = table.concat(answers)
return result
