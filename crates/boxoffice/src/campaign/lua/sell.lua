-- Holds new orders to the limits, and records those that fit. This is the only code that does, and
-- a sale's crowd goes through it. So it takes a run of orders at a time and keeps the balances in
-- locals meanwhile, which halves what an order costs Redis.

local decode, sub = struct.unpack, string.sub

local Book, Subject = require('book'), require('subject')

-- Takes the orders whose requests are in `stream` from `at` on, and whose indexes run to `last`.
--   answers      gets each one's answer, at `shift + index`. Without it, the first is only tried
--   read_extras  is given if they have extras
--   is_wary      a refusal may need more than its answer: see operation.lua and deduct.lua
--
-- It stops at an order that exists, and at one that needs more than a plain answer. It returns that
-- one's `at` and `index`; and if it does not fit, the reason as docs/format.md numbers it, what is
-- left, and for a further scope the field of the tally.
return function(book, stream, at, index, last, answers, shift, read_extras, is_wary)
  local total, today, cache, fetched = book.total, book.today, book.cache, book.fetched
  local writes, written, log = book.writes, book.written, book.log
  local day, when, further, undo = book.day, book.when, book.further, book.undo
  local has_daily_limits, caches_orders = book.has_daily_limits, book.caches_orders
  local args, offset, write_subject = ARGV, book.first_arg - 1, Subject.write
  local total_amount, total_units, total_orders, day_amount, day_units, day_orders,
    subject_amount, subject_units, subject_orders,
    subject_day_amount, subject_day_units, subject_day_orders,
    order_amount, order_units = decode('<dddddddddddddd', fetched[2])
  -- From here on, these are what the campaign's limits leave.
  total_amount, total_units, total_orders =
    total_amount - total.amount, total_units - total.units, total_orders - total.orders
  if has_daily_limits then
    day_amount, day_units, day_orders =
      day_amount - today.amount, day_units - today.units, day_orders - today.orders
  end
  local sold_amount, sold_units, sold = 0, 0, 0
  local reason, left, tally, refuse, holds
  -- A granted request is its own journal record, so a run of them is journalled in one piece.
  local is_run, granted_from = index < last and not read_extras, at

  while index <= last do
    local field = args[offset + index]
    reason = nil
    if (fetched[index] or caches_orders and cache[field]) and answers then
      break
    end
    local amount, units, hold, owners, terms_end = decode('<xI6I4I5Hc0x', stream, at)
    local next_at = terms_end + #field
    if read_extras then
      local extras
      extras, next_at = read_extras(book, next_at)
      if extras.is_invalid or extras.is_twin then
        break
      end
    end

    -- 1. The limits of one order, of the campaign, and of its day.
    if amount > order_amount then reason, left = 13, order_amount
    elseif units > order_units then reason, left = 14, order_units
    elseif amount > total_amount - sold_amount then reason, left = 1, total_amount - sold_amount
    elseif units > total_units - sold_units then reason, left = 2, total_units - sold_units
    elseif sold >= total_orders then reason, left = 3, 0
    elseif has_daily_limits then
      if amount > day_amount - sold_amount then reason, left = 4, day_amount - sold_amount
      elseif units > day_units - sold_units then reason, left = 5, day_units - sold_units
      elseif sold >= day_orders then reason, left = 6, 0
      end
    end

    -- 2. Those of the subject, and of its day.
    local subject, record, previous
    if not reason then
      subject = owners
      if further then
        owners = further.split(book, owners)
        subject = owners[1]
      end
      record, previous = cache[subject] or Book.fetch(book, subject), ''
      local had_amount, had_units, had_orders = 0, 0, 0
      local past_amount, past_units, past_orders = 0, 0, 0
      if record ~= '' then
        had_amount, had_units, had_orders, past_amount, past_units, past_orders, previous =
          Subject.read(record, day)
      end
      if amount > subject_amount - had_amount then reason, left = 7, subject_amount - had_amount
      elseif units > subject_units - had_units then reason, left = 8, subject_units - had_units
      elseif had_orders >= subject_orders then reason, left = 9, 0
      elseif has_daily_limits then
        local amount_left = subject_day_amount - (had_amount - past_amount)
        local units_left = subject_day_units - (had_units - past_units)
        if amount > amount_left then reason, left = 10, amount_left
        elseif units > units_left then reason, left = 11, units_left
        elseif had_orders - past_orders >= subject_day_orders then reason, left = 12, 0
        end
      end
      record = write_subject(had_amount + amount, had_units + units, had_orders + 1,
        past_amount, past_units, past_orders, field, day)
    end

    -- 3. Those of the further scopes, which are charged if all of them have room.
    if further and not reason then
      reason, left, tally = further.move(book, owners, amount, units, 1, book.now,
        answers and 'charge' or 'try', hold > 0 and 1 or 0, book.now + hold)
    end

    -- 4. The answer, and the records.
    if reason and is_wary or not answers then
      break
    elseif reason then
      refuse = refuse or require('refusal')
      answers[shift + index] = refuse(book, reason, left)
      if granted_from < at then
        log[#log + 1] = sub(stream, granted_from, at - 1)
      end
      granted_from = next_at
    else
      local terms = sub(stream, at, terms_end - 1)
      local order = (hold > 0 and 'h' or 's') .. when .. terms .. '\0' .. previous
      if not is_run then
        local count = #log
        log[count + 1], log[count + 2], granted_from = terms, field, next_at
      end
      if hold > 0 then
        holds = holds or require('holds')
        holds.begin(book, field, amount, units, book.now + hold)
      end
      if undo then
        local count = #undo
        undo[count + 1], undo[count + 2], undo[count + 3], undo[count + 4] =
          subject, cache[subject], field, false
      end
      if caches_orders then
        cache[field] = order
      end
      cache[subject], answers[shift + index] = record, 'G'
      writes[written + 1], writes[written + 2] = subject, record
      writes[written + 3], writes[written + 4] = field, order
      written = written + 4
      sold_amount, sold_units, sold = sold_amount + amount, sold_units + units, sold + 1
    end
    at, index = next_at, index + 1
  end

  if granted_from < at then
    log[#log + 1] = sub(stream, granted_from, at - 1)
  end
  if sold > 0 then
    total.amount, total.units, total.orders =
      total.amount + sold_amount, total.units + sold_units, total.orders + sold
    today.amount, today.units, today.orders =
      today.amount + sold_amount, today.units + sold_units, today.orders + sold
    book.written, book.events, book.grants, book.grows =
      written, book.events + sold, book.grants + sold, true
  end
  return at, index, reason, left, tally
end
