// @ts-check
// Reads records as JSON on its input. Prints what each holds, and then a record of its own for each format.
const fs = require("node:fs");
const { create, createFileRegistry, fromBinary } = require("@bufbuild/protobuf");
const { FileDescriptorSetSchema } = require("@bufbuild/protobuf/wkt");
const sr = require("@confluentinc/schemaregistry");

async function main() {
  const [writing, reading] = process.argv.slice(2).map((url) => new sr.SchemaRegistryClient({ baseURLs: [url] }));
  const { VALUE } = sr.SerdeType;
  const files = createFileRegistry(fromBinary(FileDescriptorSetSchema, fs.readFileSync("order.desc")));
  const orderType = files.getMessage("shop.Basket.Order");
  const protobuf = new sr.ProtobufSerializer(writing, VALUE, { autoRegisterSchemas: true });
  protobuf.registry.add(orderType);
  const order = { by: "javascript", price: { cents: 250 } };
  const formats = {
    avro: [new sr.AvroSerializer(writing, VALUE, { useLatestVersion: true }), new sr.AvroDeserializer(reading, VALUE, {}), order],
    json: [new sr.JsonSerializer(writing, VALUE, { useLatestVersion: true, validate: true }), new sr.JsonDeserializer(reading, VALUE, {}), order],
    protobuf: [protobuf, new sr.ProtobufDeserializer(reading, VALUE, {}), create(orderType, { by: "javascript", price: { cents: 250n } })],
  };

  /** @type {{Topic: string, Value: string, Headers: {Key: string, Value: string}[] | null}[]} */
  const given = JSON.parse(fs.readFileSync(0, "utf8"));
  const written = [];
  for (const [topic, [serializer, , value]] of Object.entries(formats)) {
    written.push({ Topic: topic, Value: (await serializer.serialize(topic, value)).toString("base64"), Headers: null });
  }
  const read = [];
  for (const record of [...given, ...written]) {
    const headers = Object.fromEntries((record.Headers ?? []).map((header) => [header.Key, Buffer.from(header.Value, "base64")]));
    const value = await formats[record.Topic][1].deserialize(record.Topic, Buffer.from(record.Value, "base64"), headers);
    read.push(`${record.Topic} ${value.by} ${value.price.cents}`);
  }
  console.log(JSON.stringify({ Read: read, Written: written }));
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
