-- Writes what a script has decided, and returns its result. It writes the head even if nothing has
-- changed, because waiting for the replicas proves something only after a write.
--
-- luacheck: read globals BOOK HEAD HOLDS JOURNAL call encode ended_holds events gate grants grows
-- luacheck: read globals held_amount held_orders held_units lost midnight mode new_holds
-- luacheck: read globals next_expiry now refusals revision sub today_amount today_orders
-- luacheck: read globals today_units used_amount used_orders used_units written
-- luacheck: globals log recent result seq writes

-- Redis looks for free memory only at a script's first write, and not if that one deletes. So
-- reads, cancellations and operators get through when it is full.
if not grows then
  call('HDEL', BOOK, '')
end

if events > 0 then
  local stamp = encode('<I6c6', now, ARGV[1])
  seq, recent = seq + events, stamp .. sub(recent, 1, 84)
  log[1] = encode('<c12H', stamp, events)
  call('XADD', JOURNAL, string.format('%d', seq), 'e', table.concat(log))
end
writes[2] = encode(HEAD, now, seq, next_expiry, mode, revision, grants, midnight,
  used_amount, used_units, used_orders,
  held_amount, held_units, held_orders,
  today_amount, today_units, today_orders, recent)
call('HSET', BOOK, unpack(writes, 1, written))
if new_holds then
  call('ZADD', HOLDS, unpack(new_holds))
end
if ended_holds then
  call('ZREM', HOLDS, unpack(ended_holds))
end
if refusals then
  for reason, times in pairs(refusals) do
    call('HINCRBY', BOOK, string.format('n%d', reason), string.format('%d', times))
  end
end

result[2], result[3] = writes[2], string.char(gate, lost and 1 or 0, ARGV[#ARGV] == '1' and 1 or 0)
return result
