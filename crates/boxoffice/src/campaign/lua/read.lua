-- Reads a campaign. Follows book.lua, and commits like any other script, so that what it reports
-- is on the replicas and the campaign's clock never falls behind a time that it has reported.
--
-- ARGV[4]  what to read; each function below says what follows, and what it adds to the result
--
-- luacheck: read globals BOOK JOURNAL call commit decode ignore_full_memory lost next_expiry now
-- luacheck: read globals opened seq sub

-- Adds the definition, the time of creation, and the count of refusals for each reason.
local function status(result)
  local fields = { 'created' }
  for reason = 1, 23 do
    fields[reason + 1] = string.format('n%d', reason)
  end
  result[4] = opened[3]
  for i, value in ipairs(call('HMGET', BOOK, unpack(fields))) do
    result[4 + i] = value or '0'
  end
end

-- ARGV[5]  the subject's field    ARGV[6]  an order's field to start from, or ''
-- ARGV[7]  how many orders at most
-- Adds the definition, the subject's record or '', and then field and record of each order.
local function subject(result)
  local record = call('HGET', BOOK, ARGV[5]) or ''
  result[4], result[5] = opened[3], record
  local field = ARGV[6] ~= '' and ARGV[6] or sub(record, 35)
  for _ = 1, tonumber(ARGV[7]) do
    local order = field ~= '' and call('HGET', BOOK, field)
    if not order then
      return
    end
    local owner, refunded, after = decode('<Hc0xB', order, 29)
    if owner ~= ARGV[5] then
      return
    end
    result[#result + 1], result[#result + 2] = field, order
    field = sub(order, after + refunded * 10)
  end
end

-- ARGV[5], ARGV[6]  the first and last sequence numbers at which an entry may end
-- Adds the id and the body of each entry.
local function entries(result)
  for i, entry in ipairs(call('XRANGE', JOURNAL, ARGV[5], ARGV[6])) do
    result[2 * i + 2], result[2 * i + 3] = entry[1], entry[2][2]
  end
end

-- A follower who has seen everything learns nothing, so its polling need not write.
if ARGV[4] == 'entries' and tonumber(ARGV[5]) == seq + 1 and not lost and next_expiry > now then
  return { 'ok', opened[2], '\0\0\0' }
end

ignore_full_memory()
local result = commit()
local readers = { status = status, subject = subject, entries = entries }
readers[ARGV[4]](result)
return result
