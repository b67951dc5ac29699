-- Runs a section: operations of one verb on one book, whose orders' fields follow one another.
--
-- Its header says how they stand, which is alone (a), in a series that keeps its order (s), or
-- linked as together.lua says; where it ends; the verb; the book's number; whether the requests
-- have extras; and the first and the last index among the book's fields. The requests follow.

local Call, sell = require('call'), require('sell')

-- Adds the answers after the first `answered`. Returns where the next section starts, and how many
-- answers there are then. together.lua gives `linked`.
return function(books, start, answers, answered, linked)
  local stand, section_end, verb, number, extras, index, last, at =
    struct.unpack('<c1I4c1HBHH', Call.stream, start)
  local book, shift, has_extras = books[number], answered + 1 - index, extras == 1
  -- The last needs no saving: if it fails, it has at most ended overdue holds.
  if stand == 't' and book then
    linked.save(book)
  end
  while book and index <= last and not (stand == 's' and book.is_waiting) do
    local reason, left, tally
    if verb == 'G' and not book.shut and not Call.is_full then
      local is_wary = has_extras or Call.is_resent or book.has_overdue
      at, index, reason, left, tally = sell(book, Call.stream, at, index, last, answers, shift,
        has_extras and require('request').read_extras, is_wary)
    end
    if index <= last then
      local section = {
        book = book, verb = verb, answers = answers, shift = shift,
        has_extras = has_extras, is_in_series = stand == 's', linked = linked,
      }
      -- After one deduct, sell.lua takes over again.
      at, index = require('operation')(section, at, index, verb == 'G' and index or last,
        reason, left, tally)
    end
  end
  for rest = index, last do
    answers[shift + rest] = book and 'W' or '~'
  end
  return section_end + 1, shift + last
end
