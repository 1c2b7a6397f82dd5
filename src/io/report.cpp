#include "src/io/report.h"

#include <fmt/format.h>

#include <array>

namespace bndbm {
namespace {

constexpr const char* kPageStart = R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.4 system-ui, sans-serif; color: #222; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h1, dd { overflow-wrap: anywhere } figure, dd { margin: 0 } dt { color: #666; font-size: 13px }
section, dl { display: grid; gap: 1.5rem; grid-template-columns: repeat(auto-fill, minmax(20rem, 1fr)) }
dl { gap: .6rem 1.5rem; grid-template-columns: repeat(auto-fill, minmax(10rem, 1fr)) }
img { width: 100%; image-rendering: pixelated } svg text { font-size: 11px; fill: #666 }
</style>
)";

constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

struct Point {
  double epoch;
  double value;
};
using Curve = std::vector<Point>;

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    safe += special ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return safe;
}

std::string readable(std::string key) {
  std::ranges::replace(key, '_', ' ');
  return escaped(key);
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view group = bytes.substr(first, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < group.size(); ++i) {
      bits |= uint32_t{static_cast<uint8_t>(group[i])} << (16 - 8 * i);
    }
    for (size_t i = 0; i < 4; ++i) {
      text += i <= group.size() ? kDigits[(bits >> (18 - 6 * i)) % 64] : '=';
    }
  }
  return text;
}

// Several curves are those of the hidden layers.
std::string chart(const std::string& name, const std::vector<Curve>& curves) {
  Point low = curves[0][0];
  Point high = low;
  for (const Curve& curve : curves) {
    for (const Point& point : curve) {
      low = {std::min(low.epoch, point.epoch), std::min(low.value, point.value)};
      high = {std::max(high.epoch, point.epoch), std::max(high.value, point.value)};
    }
  }
  const auto share = [](double at, double from, double to) {
    return to > from ? (at - from) / (to - from) : 0.0;
  };
  std::string caption = readable(name);
  std::string lines;
  for (size_t index = 0; index < curves.size(); ++index) {
    const char* colour = kColours.at(index % kColours.size());
    std::string points;
    for (const Point& point : curves[index]) {
      points += fmt::format("{:.1f},{:.1f} ", 60 + 290 * share(point.epoch, low.epoch, high.epoch),
                            145 - 135 * share(point.value, low.value, high.value));
    }
    // The last point comes twice, so that a curve of one point shows as a dot.
    lines += fmt::format(R"(<polyline points="{}{}" stroke="{}"/>)", points,
                         points.substr(points.rfind(' ', points.size() - 2) + 1), colour);
    if (curves.size() > 1) {
      caption += fmt::format(R"( <span style="color:{}">● layer {}</span>)", colour, index + 1);
    }
  }
  return fmt::format(
      R"(<figure><figcaption>{}</figcaption><svg viewBox="0 0 360 170" role="img">)"
      R"(<path d="M56 6V149H354" fill="none" stroke="#bbb"/>)"
      R"(<g fill="none" stroke-width="2" stroke-linecap="round">{}</g><g text-anchor="end">)"
      R"(<text x="52" y="14">{:.4g}</text><text x="52" y="148">{:.4g}</text>)"
      R"(<text x="354" y="164">epoch {}</text></g><text x="57" y="164">{}</text></svg></figure>)"
      "\n",
      caption, lines, high.value, low.value, high.epoch, low.epoch);
}

std::string charts(const std::vector<nlohmann::ordered_json>& log) {
  nlohmann::ordered_map<std::string, std::vector<Curve>> measures;
  for (const auto& line : log) {
    const auto add = [&](const nlohmann::ordered_json& values, size_t index) {
      for (const auto& [name, value] : values.items()) {
        if (value.is_number() && name != "epoch" && name != "step" && name != "seconds") {
          measures[name].resize(std::max(measures[name].size(), index + 1));
          measures[name][index].push_back({line.at("epoch").get<double>(), value.get<double>()});
        }
      }
    };
    add(line, 0);
    for (size_t layer = 0; line.contains("layers") && layer < line["layers"].size(); ++layer) {
      add(line["layers"][layer], layer);
    }
  }
  std::string html;
  for (const auto& [name, curves] : measures) {
    html += chart(name, curves);
  }
  return html;
}

std::string bar_chart(const Histogram& histogram) {
  const double top =
      std::max({std::ranges::max(histogram.real), std::ranges::max(histogram.synthetic), 1e-9});
  const size_t count = histogram.real.size();
  const double width = 300.0 / static_cast<double>(count);
  std::string marks;
  for (size_t index = 0; index < count; ++index) {
    const double left = 56 + width * static_cast<double>(index);
    for (const int side : {0, 1}) {
      const double height =
          105 * std::max((side == 0 ? histogram.real : histogram.synthetic)[index], 0.0) / top;
      marks += fmt::format(
          R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"/>)",
          left + width * (0.1 + 0.4 * side), 115 - height, 0.4 * width, height, kColours.at(side));
    }
    if (histogram.labels.size() == count) {
      marks += fmt::format(
          R"svg(<text transform="translate({:.1f} 127) rotate(-25)" text-anchor="end">{}</text>)svg",
          left + width / 2, escaped(histogram.labels[index]));
    }
  }
  if (histogram.labels.size() != count) {
    marks += fmt::format(
        R"(<text x="57" y="130">{}</text><text x="354" y="130" text-anchor="end">{}</text>)",
        escaped(histogram.labels.front()), escaped(histogram.labels.back()));
  }
  return fmt::format(R"(<figure><figcaption>{}</figcaption><svg viewBox="0 0 360 180" role="img">)"
                     R"(<path d="M56 6V115H356" fill="none" stroke="#bbb"/>)"
                     R"(<text x="52" y="14" text-anchor="end">{:.0f}%</text>{}</svg></figure>)"
                     "\n",
                     escaped(histogram.name), 100 * top, marks);
}

}  // namespace

std::string format_report(const std::string& title, const nlohmann::ordered_json& settings,
                          const std::vector<nlohmann::ordered_json>& log,
                          const std::vector<Picture>& pictures,
                          const std::vector<Histogram>& histograms) {
  std::string html =
      kPageStart + fmt::format("<title>{0}</title><h1>{0}</h1>\n<dl>", escaped(title));
  for (const auto& [name, value] : settings.items()) {
    html += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", readable(name),
                        escaped(value.is_string() ? value.get<std::string>() : value.dump()));
  }
  html += "</dl>\n<h2>Training</h2>\n<section>" + charts(log) + "</section>\n";
  html += pictures.empty() ? "<section>" : "<h2>The trained model</h2>\n<section>";
  for (const Picture& picture : pictures) {
    html += fmt::format(
        R"(<figure><figcaption>{}</figcaption><img alt="{}" src="data:image/png;base64,{}"></figure>)",
        escaped(picture.caption), escaped(picture.name), base64(picture.png));
  }
  if (!histograms.empty()) {
    html += fmt::format(R"(</section><h2>Columns: <span style="color:{}">real</span> beside )"
                        R"(<span style="color:{}">synthetic</span></h2><section>)",
                        kColours[0], kColours[1]);
  }
  for (const Histogram& histogram : histograms) {
    html += bar_chart(histogram);
  }
  return html + "</section></html>\n";
}

}  // namespace bndbm
