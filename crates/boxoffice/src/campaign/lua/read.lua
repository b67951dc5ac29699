-- Reads a campaign. Follows book.lua, and commits like any other script, so that what it reports
-- is on the replicas and the campaign's clock never falls behind a time that it has reported.
--
-- ARGV[2]  what to read; each function below says what else it takes, and what `more` it returns
--
-- luacheck: read globals BOOK JOURNAL OWN call decode fetched head lost next_expiry now rules seq
-- luacheck: read globals sub
-- luacheck: globals more

local readers = {}

-- ARGV[3...]  fields
-- Returns the definition, and each field's value or '0'.
function readers.status()
  more = { '', rules }
  for i = 3, #fetched do
    more[i] = fetched[i] or '0'
  end
end

-- Own      how many orders at most, in two bytes, and the field of the first or nothing
-- ARGV[3]  the subject's field
-- Returns the definition, the subject's record or '', and then the field and record of each order.
function readers.subject()
  local record, field = fetched[3] or '', sub(ARGV[1], OWN + 2)
  more = { '', rules, record }
  if field == '' and record ~= '' then
    field = sub(record, 20 + 16 * string.byte(record, 19))
  end
  for i = 1, decode('<H', ARGV[1], OWN) do
    local order = field ~= '' and call('HGET', BOOK, field)
    if not order then
      return
    end
    local owner, has_refunds, tail = decode('<Hc0xB', order, 29)
    if owner ~= ARGV[3] then
      return
    end
    more[2 * i + 2], more[2 * i + 3] = field, order
    field = sub(order, tail + 10 * has_refunds)
  end
end

-- Own  a sequence number, and how many entries after it a batch may end, as two doubles
-- Returns the id, the header and the records of each batch.
function readers.entries()
  local after, page = decode('<dd', ARGV[1], OWN)
  if after >= seq then
    -- A follower who has seen everything learns nothing, so its polling need not write.
    return not lost and next_expiry > now
  end
  local first, last = string.format('%d', after + 1), string.format('%d', after + page)
  more = { '' }
  for i, batch in ipairs(call('XRANGE', JOURNAL, first, last)) do
    more[3 * i - 1], more[3 * i], more[3 * i + 1] = batch[1], batch[2][1], batch[2][2]
  end
end

local is_idle = readers[ARGV[2]]()
if is_idle then
  return head .. '\0\0\0'
end
