-- Journals what an operator did. It takes Book.set, because book.lua journals a suspension too.

-- An act that `is_listed` also goes into the list of the last thousand.
return function(book, set, record, is_listed)
  book.log[#book.log + 1], book.events = record, book.events + 1
  if is_listed then
    local acts = book.cache.acts or redis.call('HGET', book.key, 'acts') or ''
    set(book, 'acts', string.sub(acts, -5 * 999) .. struct.pack('<I5', book.seq + book.events))
  end
end
