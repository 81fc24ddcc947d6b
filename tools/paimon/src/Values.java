import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalMap;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.core.JsonProcessingException;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.paimon.types.ArrayType;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DecimalType;
import org.apache.paimon.types.MapType;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.InternalRowUtils;

/** Converts plain values to Paimon's, and Paimon's to JSON. */
final class Values {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("HH:mm:ss.SSSSSSSSS");
    private static final DateTimeFormatter TIMESTAMP = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSSSSS");

    private Values() {}

    /** An atomic value is parsed from its text, which for dates and times is ISO. Nested ones pass unchanged. */
    static Object internal(DataType type, Object value) {
        if (value == null) {
            return null;
        }
        String text = value.toString();
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> Boolean.valueOf(text);
            case TINYINT -> Byte.valueOf(text);
            case SMALLINT -> Short.valueOf(text);
            case INTEGER -> Integer.valueOf(text);
            case BIGINT -> Long.valueOf(text);
            case FLOAT -> Float.valueOf(text);
            case DOUBLE -> Double.valueOf(text);
            case DECIMAL -> Decimal.fromBigDecimal(
                    new BigDecimal(text), ((DecimalType) type).getPrecision(), ((DecimalType) type).getScale());
            case CHAR, VARCHAR -> BinaryString.fromString(text);
            case BINARY, VARBINARY -> text.getBytes(StandardCharsets.ISO_8859_1);
            case DATE -> (int) LocalDate.parse(text).toEpochDay();
            case TIME_WITHOUT_TIME_ZONE -> (int) (LocalTime.parse(text).toNanoOfDay() / 1_000_000);
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    Timestamp.fromLocalDateTime(LocalDateTime.parse(text));
            default -> value;
        };
    }

    static String jsonLine(RowType type, InternalRow row, Integer bucket) {
        Map<String, Object> object = fields(type, row);
        object.put("__paimon_bucket", bucket);
        try {
            return JSON.writeValueAsString(object);
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Map<String, Object> fields(RowType type, InternalRow row) {
        Map<String, Object> object = new LinkedHashMap<>();
        for (int i = 0; i < type.getFieldCount(); i++) {
            DataType field = type.getTypeAt(i);
            object.put(type.getFieldNames().get(i), plain(field, InternalRowUtils.get(row, i, field)));
        }
        return object;
    }

    private static List<Object> elements(DataType type, InternalArray array) {
        List<Object> list = new ArrayList<>();
        for (int i = 0; i < array.size(); i++) {
            list.add(plain(type, InternalRowUtils.get(array, i, type)));
        }
        return list;
    }

    private static List<Object> pairs(MapType type, InternalMap map) {
        List<Object> keys = elements(type.getKeyType(), map.keyArray());
        List<Object> values = elements(type.getValueType(), map.valueArray());
        List<Object> pairs = new ArrayList<>();
        for (int i = 0; i < keys.size(); i++) {
            pairs.add(Arrays.asList(keys.get(i), values.get(i)));
        }
        return pairs;
    }

    private static Object plain(DataType type, Object value) {
        if (value == null) {
            return null;
        }
        return switch (type.getTypeRoot()) {
            case CHAR, VARCHAR -> value.toString();
            case DECIMAL -> ((Decimal) value).toBigDecimal().toPlainString();
            case BINARY, VARBINARY -> Base64.getEncoder().encodeToString((byte[]) value);
            case DATE -> LocalDate.ofEpochDay((Integer) value).toString();
            case TIME_WITHOUT_TIME_ZONE -> LocalTime.ofNanoOfDay((Integer) value * 1_000_000L).format(TIME);
            case TIMESTAMP_WITHOUT_TIME_ZONE -> ((Timestamp) value).toLocalDateTime().format(TIMESTAMP);
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> ((Timestamp) value).toLocalDateTime().format(TIMESTAMP) + "Z";
            case ARRAY -> elements(((ArrayType) type).getElementType(), (InternalArray) value);
            case MAP -> pairs((MapType) type, (InternalMap) value);
            case ROW -> fields((RowType) type, (InternalRow) value);
            default -> value;
        };
    }
}
