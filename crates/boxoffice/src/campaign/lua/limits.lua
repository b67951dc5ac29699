-- Counts what is used against the limits. Follows batch.lua.
--
-- A table of limits has amount, units and orders for `total` (1 to 3), `day` (4 to 6), `subject`
-- (7 to 9) and `subject_day` (10 to 12), then amount and units for `order` (13 and 14).
--
-- luacheck: read globals DAY cache change day_offset decode encode midnight read_subject sub
-- luacheck: globals used_amount used_units used_orders today_amount today_units today_orders
-- luacheck: push ignore 211

-- Usage in all, a day, usage on that day; then the field of the subject's newest order.
local SUBJECT, SUBJECT_AND_NEWEST = '<I7I5I4HI7I5I4', '<I7I5I4HI7I5I4c0'
local today = (midnight + day_offset) / DAY

-- Takes one order from every limit, or returns the first that it does not fit and what is left of
-- that. With `field`, the order becomes the subject's newest, and the result is nil and the one
-- that was. A dry run takes nothing.
local function charge(limit, subject, amount, units, field, dry_run)
  if amount > limit[13] then return 13, limit[13] end
  if units > limit[14] then return 14, limit[14] end
  if amount > limit[1] - used_amount then return 1, limit[1] - used_amount end
  if units > limit[2] - used_units then return 2, limit[2] - used_units end
  if used_orders >= limit[3] then return 3, 0 end
  if amount > limit[4] - today_amount then return 4, limit[4] - today_amount end
  if units > limit[5] - today_units then return 5, limit[5] - today_units end
  if today_orders >= limit[6] then return 6, 0 end

  local record = cache[subject]
  if record == nil then
    record = read_subject(subject)
  end
  local own_amount, own_units, own_orders, day, day_amount, day_units, day_orders = 0, 0, 0
  local newest = ''
  if record then
    own_amount, own_units, own_orders, day, day_amount, day_units, day_orders =
      decode(SUBJECT, record)
    newest = sub(record, 35)
  end
  if day ~= today then
    day_amount, day_units, day_orders = 0, 0, 0
  end
  if amount > limit[7] - own_amount then return 7, limit[7] - own_amount end
  if units > limit[8] - own_units then return 8, limit[8] - own_units end
  if own_orders >= limit[9] then return 9, 0 end
  if amount > limit[10] - day_amount then return 10, limit[10] - day_amount end
  if units > limit[11] - day_units then return 11, limit[11] - day_units end
  if day_orders >= limit[12] then return 12, 0 end
  if dry_run then return nil end

  used_amount, used_units, used_orders = used_amount + amount, used_units + units, used_orders + 1
  today_amount, today_units = today_amount + amount, today_units + units
  today_orders = today_orders + 1
  change(subject, encode(SUBJECT_AND_NEWEST, own_amount + amount, own_units + units, own_orders + 1,
    today, day_amount + amount, day_units + units, day_orders + 1, field or newest))
  return nil, newest
end

-- Gives back all or part of what was charged at the time `charged`. Only today's usage is kept,
-- since no limit looks at an earlier day, so a return for an earlier day leaves it alone.
local function credit(subject, charged, amount, units, orders)
  local record = cache[subject] or read_subject(subject)
  local own_amount, own_units, own_orders, day, day_amount, day_units, day_orders =
    decode(SUBJECT, record)
  used_amount, used_units = used_amount - amount, used_units - units
  used_orders = used_orders - orders
  if charged >= midnight then
    today_amount, today_units = today_amount - amount, today_units - units
    today_orders = today_orders - orders
    day_amount, day_units, day_orders = day_amount - amount, day_units - units, day_orders - orders
  end
  change(subject, encode(SUBJECT_AND_NEWEST, own_amount - amount, own_units - units,
    own_orders - orders, day, day_amount, day_units, day_orders, sub(record, 35)))
end

-- luacheck: pop
