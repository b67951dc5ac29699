-- Reads a batch of operations and the records they need, with one call for all the orders and one
-- for all their subjects. Follows book.lua.
--
-- ARGV[4]  '1' if an earlier call with these operations may still be on its way
-- then     each operation's order field, then each operation (see orders.lua)
--
-- luacheck: read globals BOOK HOLDS call decode now put
-- luacheck: globals next_expiry
-- luacheck: push ignore 211 221 231

local CONFIRM, CANCEL, SHOW, EXPIRE = 'C', 'X', 'S', 'E'
local MAX_EXPIRIES = 256

local in_doubt = ARGV[4] == '1' or ARGV[#ARGV] == '1'

-- Operation i is args[ops + i], on the order args[fields + i].
local args, count = ARGV, (#ARGV - 5) / 2
local fields, ops = 4, 4 + count

-- Overdue holds go first, as operations of their own.
local sweeping = next_expiry <= now
if sweeping then
  args = call('ZRANGEBYSCORE', HOLDS, '-inf', string.format('%d', now), 'LIMIT', 0, MAX_EXPIRIES)
  local due = #args
  next_expiry = tonumber(call('ZRANGE', HOLDS, due, due, 'WITHSCORES')[2]) or math.huge
  for i = 1, count do
    args[due + i] = ARGV[fields + i]
  end
  for i = 1, due + count do
    args[due + count + i] = i <= due and EXPIRE or ARGV[ops + i - due]
  end
  count = due + count
  fields, ops = 0, count
end
local still_overdue = next_expiry <= now

local stored = count > 0 and call('HMGET', BOOK, unpack(args, fields + 1, fields + count))

-- Fields as this script has read or changed them; false if absent.
local cache = {}

local function change(field, value)
  cache[field] = value
  put(field, value)
end

local function read(field)
  if cache[field] == nil then
    cache[field] = call('HGET', BOOK, field)
  end
  return cache[field]
end

-- Subjects are read when the first is needed: a batch that meets a sold-out campaign needs none.
local have_subjects = count < 2

local function read_subject(subject)
  if not have_subjects then
    have_subjects = true
    local subjects, wanted = { subject }, 1
    for i = 1, count do
      local op, order = args[ops + i], stored[i]
      if order and op ~= CONFIRM then
        wanted = wanted + 1
        subjects[wanted] = decode('<Hc0', order, 29)
      elseif #op > 1 then
        wanted = wanted + 1
        subjects[wanted] = decode('<Hc0', op, 17)
      end
    end
    local records = call('HMGET', BOOK, unpack(subjects))
    for i = 1, wanted do
      cache[subjects[i]] = records[i]
    end
  end
  return read(subject)
end

-- luacheck: pop
