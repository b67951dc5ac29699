-- Writes what a script has decided, and returns its result. It writes the head even if nothing has
-- changed, because waiting for the replicas proves something only after a write.
--
-- Result  one string: the head, the gate, whether the witness is lost, the last argument, and the
--         script's reply. If the script has more, a list that starts with that string.
--
-- luacheck: read globals FORMAT nonce
-- luacheck: read globals BOOK HEAD HOLDS JOURNAL call encode ended_holds events gate grants grows
-- luacheck: read globals held_amount held_orders held_units log lost midnight mode new_holds
-- luacheck: read globals next_expiry now refusals revision today_amount today_orders
-- luacheck: read globals today_units used_amount used_orders used_units written
-- luacheck: globals journalled_at more recent reply seq writes

-- Redis looks for free memory only at a script's first write, and not if that one deletes. So
-- reads, operators, and batches that only wind orders down get through when it is full.
if not grows then
  call('HDEL', BOOK, '')
end

if events > 0 then
  seq, journalled_at, recent = seq + events, now, nonce .. recent
  call('XADD', JOURNAL, string.format('%d', seq), encode('<I6c6H', now, nonce, events),
    log[2] and table.concat(log) or log[1])
end
writes[2] = encode(HEAD, FORMAT,
  now, seq, journalled_at, next_expiry, mode, revision, grants, midnight,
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

reply = writes[2] .. string.char(gate, lost and 1 or 0) .. ARGV[#ARGV] .. reply
if more then
  more[1] = reply
end
return more or reply
