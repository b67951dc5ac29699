-- A subject's record: the amount, units and orders that it holds and has spent in all; the part of
-- them that was charged before today, which is its past; and the field of its newest order.

local encode, decode = struct.pack, struct.unpack

-- Returns those seven values of a record that exists, as they are on this `day`.
local function read(record, day)
  local amount, units, orders, its_day, has_past = decode('<I7I5I4HB', record)
  local newest = string.sub(record, 20 + 16 * has_past)
  if its_day ~= day then
    return amount, units, orders, amount, units, orders, newest
  elseif has_past == 0 then
    return amount, units, orders, 0, 0, 0, newest
  end
  local past_amount, past_units, past_orders = decode('<I7I5I4', record, 20)
  return amount, units, orders, past_amount, past_units, past_orders, newest
end

local function write(amount, units, orders, past_amount, past_units, past_orders, newest, day)
  if past_orders == 0 then
    return encode('<I7I5I4Hxc0', amount, units, orders, day, newest)
  end
  return encode('<I7I5I4HBI7I5I4c0', amount, units, orders, day, 1,
    past_amount, past_units, past_orders, newest)
end

return { read = read, write = write }
