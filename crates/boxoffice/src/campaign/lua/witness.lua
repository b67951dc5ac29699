-- Looks in the journal for a witness that is too old for the head to vouch for. If Redis has lost
-- it, the campaign is suspended.

local call, journal_act = redis.call, require('acts')

local SUSPENDED, CLOSED = 18, 19

return function(book, set)
  local witness, time, seq = struct.unpack('<c6xxI6I6', ARGV[book.first_arg], 7)
  local journal = KEYS[book.first_key + 1]
  local batch = call('XRANGE', journal, string.format('%d', seq), '+', 'COUNT', 1)[1]
  book.is_lost = not batch or string.sub(batch[2][1], 7, 12) ~= witness
  -- A loss suspends once: witnesses from before the last suspension or purge are old news.
  book.is_newly_lost = book.is_lost and time > tonumber(call('HGET', book.key, 'known') or 0)
  if book.is_newly_lost and book.mode ~= CLOSED then
    set(book, 'known', string.format('%d', book.now))
    if book.mode ~= SUSPENDED then
      book.mode = SUSPENDED
      journal_act(book, set, struct.pack('<c1Hd', 's', 8, seq), true)
    end
  end
end
