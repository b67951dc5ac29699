-- Reads a campaign. Follows book.lua, and commits like any other script, so that what it reports
-- is on the replicas and the campaign's clock never falls behind a time that it has reported.
--
-- ARGV[4]  what to read; each function below says what follows, and what it adds to the result
--
-- luacheck: read globals BOOK JOURNAL call decode fetched lost next_expiry now rules seq sub
-- luacheck: globals result

local readers = {}

-- ARGV[6...]  fields
-- Adds the definition, and each field's value or '0'.
function readers.status()
  result[4] = rules
  for i = 4, #fetched do
    result[i + 1] = fetched[i] or '0'
  end
end

-- ARGV[5]  how many orders at most, in two bytes, and the field of the first or nothing
-- ARGV[6]  the subject's field
-- Adds the definition, the subject's record or '', and then the field and record of each order.
function readers.subject()
  local record, field = fetched[4] or '', sub(ARGV[5], 3)
  result[4], result[5] = rules, record
  field = field ~= '' and field or sub(record, 35)
  for i = 1, decode('<H', ARGV[5]) do
    local order = field ~= '' and call('HGET', BOOK, field)
    if not order then
      return
    end
    local owner, has_refunds, tail = decode('<Hc0xB', order, 29)
    if owner ~= ARGV[6] then
      return
    end
    result[2 * i + 4], result[2 * i + 5] = field, order
    field = sub(order, tail + 10 * has_refunds)
  end
end

-- ARGV[5]  a sequence number, and how many entries after it a batch may end, as two doubles
-- Adds the id and the body of each batch.
function readers.entries()
  local after, page = decode('<dd', ARGV[5])
  if after >= seq then
    -- A follower who has seen everything learns nothing, so its polling need not write.
    return not lost and next_expiry > now
  end
  local first, last = string.format('%d', after + 1), string.format('%d', after + page)
  for i, batch in ipairs(call('XRANGE', JOURNAL, first, last)) do
    result[2 * i + 2], result[2 * i + 3] = batch[1], batch[2][2]
  end
end

local is_idle = readers[ARGV[4]]()
if is_idle then
  return { 'ok', fetched[2], '\0\0\0' }
end
