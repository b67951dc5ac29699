-- A tally is the amount, units and orders that are held and spent in one scope: by the campaign, a
-- subject or a tag's value, in all or in the current period. Format 1 packs those of the campaign
-- into the head, and a subject's into its record. further.lua has the rest.
--
-- An order names its owners in one string: the subject's field, and then the byte 254 and a field
-- such as '#cinema=12' for each tag. It keeps that string, so that what it gives back goes to the
-- tallies that it was taken from.

local Book, Subject = require('book'), require('subject')
local fetch, set, read_subject, write_subject = Book.fetch, Book.set, Subject.read, Subject.write

-- Adds to every tally of an order's owners, whatever the limits. What is given back is negative,
-- and makes room only in the periods in which the order was `charged`. `holds` is -1 if a hold
-- ends, and otherwise 0. Returns the subject's newest order so far, which a `newer` one replaces.
return function(book, owners, amount, units, orders, charged, holds, newer)
  local total, further, subject = book.total, book.further, owners
  if further then
    owners = further.split(book, owners)
    subject = owners[1]
    further.move(book, owners, amount, units, orders, charged, 'force', holds)
  end
  local record, newest = book.cache[subject] or fetch(book, subject), ''
  local had_amount, had_units, had_orders, past_amount, past_units, past_orders = 0, 0, 0, 0, 0, 0
  if record ~= '' then
    had_amount, had_units, had_orders, past_amount, past_units, past_orders, newest =
      read_subject(record, book.day)
  end
  total.amount, total.units, total.orders =
    total.amount + amount, total.units + units, total.orders + orders
  if charged >= book.day_start then
    local today = book.today
    today.amount, today.units, today.orders =
      today.amount + amount, today.units + units, today.orders + orders
  elseif past_orders > 0 then
    past_amount, past_units, past_orders =
      past_amount + amount, past_units + units, past_orders + orders
  end
  set(book, subject, write_subject(had_amount + amount, had_units + units, had_orders + orders,
    past_amount, past_units, past_orders, newer or newest, book.day))
  return newest
end
