#pragma once

#include "markup.hpp"

namespace qualify::report::html {

Html style_sheet();

}  // namespace qualify::report::html
