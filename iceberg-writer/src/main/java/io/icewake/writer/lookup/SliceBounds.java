package io.icewake.writer.lookup;

import io.icewake.writer.Column;
import io.icewake.writer.Slice;
import io.icewake.writer.files.ColumnProbe;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.schema.TableLayout;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** Rules out the files, row groups and pages that can hold no row of a slice. */
sealed interface SliceBounds {
  SliceBounds UNBOUNDED = new Intersection(List.of());

  boolean mayMatch(ContentFile<?> file);

  /** Those of an open file's rows that may match, in a new bitmap. */
  RoaringBitmap mayMatch(RowReader reader, RoaringBitmap rows);

  static SliceBounds of(Slice slice, TableLayout layout) {
    if (slice instanceof Slice.AllOf all) {
      return new Intersection(all.slices().stream().map(one -> of(one, layout)).toList());
    } else if (slice instanceof Slice.AnyOf any) {
      return new Union(any.slices().stream().map(one -> of(one, layout)).toList());
    } else if (slice instanceof Slice.Range range) {
      return ofRange(range, layout);
    } else if (slice instanceof Slice.Values values) {
      return ofValues(values, layout);
    }
    return UNBOUNDED;
  }

  /** A column is bounded only if the range allows a single value in each column before it. */
  private static SliceBounds ofRange(Slice.Range range, TableLayout layout) {
    List<SliceBounds> probes = new ArrayList<>();
    for (int i = 0; i < range.columns().size(); i++) {
      NestedField field = layout.field(layout.positionOfColumn(range.columns().get(i)));
      Object least = i < range.from().size() ? promoted(field, range.from().get(i)) : null;
      Object most = i < range.until().size() ? promoted(field, range.until().get(i)) : null;
      probes.add(new Probed(new ColumnProbe(field, least, most)));
      if (least == null || !least.equals(most)) {
        break;
      }
    }
    return new Intersection(probes);
  }

  private static SliceBounds ofValues(Slice.Values values, TableLayout layout) {
    List<SliceBounds> probes = new ArrayList<>();
    for (int i = 0; i < values.columns().size(); i++) {
      NestedField field = layout.field(layout.positionOfColumn(values.columns().get(i)));
      Set<@Nullable Object> sought = new HashSet<>();
      for (List<@Nullable Object> tuple : values.tuples()) {
        sought.add(promoted(field, tuple.get(i)));
      }
      probes.add(new Probed(new ColumnProbe(field, sought)));
    }
    return new Intersection(probes);
  }

  private static @Nullable Object promoted(NestedField field, @Nullable Object value) {
    return new Column(0, field.name(), field.type()).promote(value);
  }

  /** The bounds of one column. */
  record Probed(ColumnProbe probe) implements SliceBounds {
    @Override
    public boolean mayMatch(ContentFile<?> file) {
      return probe.mayMatch(file);
    }

    @Override
    public RoaringBitmap mayMatch(RowReader reader, RoaringBitmap rows) {
      return rows.isEmpty() ? new RoaringBitmap() : RoaringBitmap.and(rows, reader.mayMatch(probe));
    }
  }

  /** What each of some bounds allows. */
  record Intersection(List<SliceBounds> parts) implements SliceBounds {
    @Override
    public boolean mayMatch(ContentFile<?> file) {
      return parts.stream().allMatch(part -> part.mayMatch(file));
    }

    @Override
    public RoaringBitmap mayMatch(RowReader reader, RoaringBitmap rows) {
      RoaringBitmap left = rows.clone();
      for (SliceBounds part : parts) {
        left = part.mayMatch(reader, left);
      }
      return left;
    }
  }

  /** What at least one of some bounds allows. */
  record Union(List<SliceBounds> parts) implements SliceBounds {
    @Override
    public boolean mayMatch(ContentFile<?> file) {
      return parts.stream().anyMatch(part -> part.mayMatch(file));
    }

    @Override
    public RoaringBitmap mayMatch(RowReader reader, RoaringBitmap rows) {
      RoaringBitmap found = new RoaringBitmap();
      parts.forEach(part -> found.or(part.mayMatch(reader, rows)));
      return found;
    }
  }
}
