// What a determined reader could get out of a file. A reply lies in JSON within JSON, perhaps in a
// compressed segment or in base64, and a stream spreads each word over several events.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace qualify::exchange {

// `line` counts from 1, and is 0 for a file that is one JSON value.
void for_each_readable_text(const std::string& name, std::string_view bytes,
                            const std::function<void(std::size_t line, std::string_view)>& visit);

}  // namespace qualify::exchange
