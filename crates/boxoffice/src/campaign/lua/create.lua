-- Creates a campaign.
--
-- ARGV[1]  the format, in a byte; then the journal record
-- ARGV[2]  the definition
-- ARGV     then those of the book, with no fields
-- Result   D  done    P  done before    !  it exists otherwise    J  a journal outlived its book

local call, definition, Book = redis.call, ARGV[2], require('book')

local head, first_definition = unpack(call('HMGET', KEYS[1], 'head', 'definition'))
if head then
  local NEWEST_FORMAT = 2
  if first_definition ~= definition or string.byte(head) > NEWEST_FORMAT then
    return '!'
  end
  -- Waiting for the replicas proves something only after a write.
  Book.ignore_memory_limit()
  call('HSET', KEYS[1], 'definition', definition)
  return 'P'
elseif call('EXISTS', KEYS[2]) == 1 then
  return 'J'
end

local blank_head = string.sub(ARGV[1], 1, 1) .. string.rep('\0', 17 * 8 + 48)
call('HSET', KEYS[1], 'head', blank_head, 'rules', ARGV[4], 'definition', definition, 'listed', '')
-- A member that never expires keeps the key in being: while a Cluster moves a slot, it turns away
-- calls that name an absent key.
call('ZADD', KEYS[3], '281474976710655', '')
local book = Book.open(1, 3, Book.time())
book.revision, book.next_expiry = 1, math.huge
Book.set(book, 'created', struct.pack('<d', book.now))
require('acts')(book, Book.set, string.sub(ARGV[1], 2), true)
Book.commit(book)
return 'D'
