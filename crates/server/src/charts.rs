//! Charts as SVG. They hold only numbers and dates, and the page's styles recolour them for its theme.

use jiff::civil::Date;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

pub(crate) const MAX_SERIES: usize = 6;
/// `page/charts.css` finds each series by its colour.
const SERIES: [RGBColor; MAX_SERIES] = [
    RGBColor(0x0F, 0x76, 0x6E),
    RGBColor(0xC2, 0x41, 0x0C),
    RGBColor(0x43, 0x38, 0xCA),
    RGBColor(0xA1, 0x62, 0x07),
    RGBColor(0xBE, 0x18, 0x5D),
    RGBColor(0x64, 0x74, 0x8B),
];
const GRID: RGBColor = RGBColor(0xDD, 0xDD, 0xDD);
const HEIGHT: u32 = 220;
const LEAST_WIDTH: u32 = 200;
/// The most that the margins and the axes' labels take.
const MARGINS_WIDE: u32 = 84;
const MARGINS_HIGH: u32 = 38;
const PIXELS_A_LABEL: u32 = 90;

type Failure = DrawingAreaErrorKind<std::io::Error>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

fn short(value: f64) -> String {
    let (value, suffix) = match value {
        1e9.. => (value / 1e9, "G"),
        1e6.. => (value / 1e6, "M"),
        1e3.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    format!("{}{suffix}", format!("{value:.9}").trim_end_matches('0').trim_end_matches('.'))
}

/// Places are numbered from 1, and `label` names one.
fn draw(
    width: u32,
    (places, top): (usize, f64),
    (label, unit): (&dyn Fn(usize) -> String, &str),
    content: impl FnOnce(&mut Chart<'_, '_>) -> Result<(), Failure>,
) -> Result<String, Failure> {
    let mut svg = String::new();
    let width = width.max(LEAST_WIDTH);
    {
        let area = SVGBackend::with_string(&mut svg, (width, HEIGHT)).into_drawing_area();
        let top = if top > 0.0 { top * 1.08 } else { 1.0 };
        let mut chart = ChartBuilder::on(&area)
            .margin(8)
            .margin_right(16)
            .x_label_area_size(22)
            .y_label_area_size(if unit.is_empty() { 40 } else { 60 })
            .build_cartesian_2d(0.5..places.max(1) as f64 + 0.5, 0.0..top)?;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(GRID)
            .label_style(("sans-serif", 15))
            .x_labels(((width / PIXELS_A_LABEL) as usize + 1).min(places.max(1)))
            .y_labels(6)
            .x_label_formatter(&|&at| {
                if at.fract() == 0.0 { label(at as usize) } else { String::new() }
            })
            .y_label_formatter(&|&value| format!("{unit}{}", short(value)))
            .draw()?;
        content(&mut chart)?;
        area.present()?;
    }
    Ok(svg)
}

/// One value a turn in each series. The first is drawn on top.
pub(crate) fn lines(series: &[&[u64]], width: u32) -> Result<String, Failure> {
    let turns = series.first().map_or(0, |values| values.len());
    let top = series.iter().copied().flatten().max().map_or(0.0, |&most| most as f64);
    draw(width, (turns, top), (&|turn| turn.to_string(), ""), |chart| {
        for (values, colour) in series.iter().zip(SERIES).rev() {
            let points =
                values.iter().zip(1..).map(|(&value, turn)| (f64::from(turn), value as f64));
            let dot = if turns <= 30 { 3 } else { 0 };
            chart.draw_series(
                LineSeries::new(points, colour.filled().stroke_width(2)).point_size(dot),
            )?;
        }
        Ok(())
    })
}

/// One bar a day, with a stretch for each series.
pub(crate) fn stacks(
    days: &[Date],
    series: &[Vec<f64>],
    unit: &str,
    width: u32,
) -> Result<String, Failure> {
    let mut heights = vec![0.0; days.len()];
    let totals = (0..days.len()).map(|day| series.iter().map(|values| values[day]).sum());
    let top = totals.fold(0.0, f64::max);
    // Corners are rounded to pixels, and a bar that comes to none is not drawn.
    let pixel_in_days = days.len() as f64 / f64::from(width.max(LEAST_WIDTH) - MARGINS_WIDE);
    let half_width = (0.55 * pixel_in_days).max(0.38);
    let least_height = 1.2 * top / f64::from(HEIGHT - MARGINS_HIGH);
    let (left, right) = (0.5 + half_width, days.len() as f64 + 0.5 - half_width);
    let mut bars = Vec::new();
    for (values, colour) in series.iter().zip(SERIES) {
        for ((&value, height), day) in
            values.iter().zip(&mut heights).zip(1..).filter(|((value, _), _)| **value > 0.0)
        {
            let middle = f64::from(day).max(left).min(right);
            let corners = [
                (middle - half_width, *height),
                (middle + half_width, *height + value.max(least_height)),
            ];
            bars.push(Rectangle::new(corners, colour.filled()));
            *height += value;
        }
    }
    let label = |day: usize| {
        days.get(day.wrapping_sub(1))
            .map(|day| day.strftime("%m-%d").to_string())
            .unwrap_or_default()
    };
    draw(width, (days.len(), top), (&label, unit), |chart| chart.draw_series(bars).map(drop))
}
