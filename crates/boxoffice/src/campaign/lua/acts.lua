-- Journals what an operator did. It takes Book.set, because book.lua journals a suspension too.

-- An act that `is_listed` also goes into the list of the last thousand.
return function(book, set, record, is_listed)
  local logged = book.logged + 2
  book.log[logged - 1], book.log[logged], book.logged = record, '', logged
  if is_listed then
    local acts = book.cache.acts or redis.call('HGET', book.key, 'acts') or ''
    set(book, 'acts', string.sub(acts, -5 * 999) .. struct.pack('<I5', book.seq + logged / 2))
  end
end
