#include "qualify/report/page.hpp"

#include <algorithm>
#include <array>

#include "qualify/base/text.hpp"
#include "qualify/bundle/version.hpp"

namespace qualify::report::html {

Html escaped(std::string_view text) {
  Html safe;
  for (const char letter : printable(text)) {
    if (!contains("&<>\"'", letter)) {
      safe.markup += letter;
    } else {
      safe.markup += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return safe;
}

namespace {

// The policy holds even if some text were to escape its escaping.
constexpr std::string_view page_pattern = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<header><h1>{0}</h1>
{2}</header>
<nav aria-label="Contents">{3}</nav>
<main>
{4}</main>
<footer>Made by qualify {5}</footer>
</body>
</html>
)";

std::string anchor_of(std::string title) {
  std::ranges::transform(title, title.begin(), [](unsigned char letter) {
    return std::isalnum(letter) != 0 ? static_cast<char>(std::tolower(letter)) : '-';
  });
  return title;
}

Html table_row(const char* tag, const std::vector<std::string>& cells, std::size_t left_aligned) {
  Html row;
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const Html alignment{column < left_aligned ? "" : R"( class="figure")"};
    row += compose("<{0}{1}>{2}</{0}>", tag, alignment, cells[column]);
  }
  return compose("<tr>{}</tr>\n", row);
}

}  // namespace

const char* class_of(Tone tone) {
  constexpr std::array names = {"good", "bad", "doubtful", "neutral"};
  return names.at(static_cast<std::size_t>(tone));
}

std::string page(std::string_view title, const Html& lead, const std::vector<Section>& sections) {
  Html contents;
  Html body;
  for (const Section& section : sections) {
    if (!section.body.empty()) {
      const std::string anchor = anchor_of(section.title);
      contents += compose("<a href=\"#{}\">{}</a> ", anchor, section.title);
      body += compose("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", anchor, section.title,
                      section.body);
    }
  }
  return compose(page_pattern, title, style_sheet(), lead, contents, body,
                 bundle::product_version())
      .markup;
}

Html banner(Tone tone, std::string_view word, std::string_view line, const Html& more) {
  return compose("<div class=\"banner {}\"><p><strong>{}</strong> {}</p>\n{}</div>\n",
                 class_of(tone), word, line, more);
}

Html badge(Tone tone, std::string_view text) {
  return compose(R"(<span class="badge {}">{}</span>)", class_of(tone), text);
}

Html aside(std::string_view text) {
  return compose("<p class=\"aside\">{}</p>\n", text);
}

Html subsection(std::string_view title, const Html& body) {
  return body.empty() ? body : compose("<h3>{}</h3>\n{}", title, body);
}

Html folded(std::string_view summary, const Html& body) {
  return body.empty() ? body
                      : compose("<details><summary>{}</summary>\n{}</details>\n", summary, body);
}

Html table(const std::vector<std::string>& heading, const Html& rows, std::size_t left_aligned) {
  return rows.empty() ? rows
                      : compose(
                            "<div class=\"scroll\"><table>\n<thead>{}</thead>\n"
                            "<tbody>{}</tbody></table></div>\n",
                            table_row("th", heading, left_aligned), rows);
}

Html table(const Table& cells) {
  Html rows;
  for (std::size_t index = 1; index < cells.rows.size(); ++index) {
    rows += table_row("td", cells.rows[index], cells.left_aligned);
  }
  return rows.empty() ? rows : table(cells.rows.front(), rows, cells.left_aligned);
}

Html labelled_lines(const Lines& lines) {
  Html items;
  for (const auto& [label, line] : lines) {
    items += compose("<dt>{}</dt><dd>{}</dd>\n", label, line);
  }
  return around("<dl>\n{}</dl>\n", items);
}

}  // namespace qualify::report::html
